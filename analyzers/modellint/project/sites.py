"""Read a site-packages folder as files: its versions, and what its .pth files add to the search path."""

import os
import re
from typing import NamedTuple

_METADATA = (".dist-info", ".egg-info")
_NAME_AND_VERSION = re.compile(r"(.+?)-(\d[^-]*)(?:-.*)?")
_IMPORTED = re.compile(r"import[ \t]+(\w+)")
# Start-up code that is known to install no finder.
_HARMLESS = re.compile(r"distutils-precedence|_virtualenv|.*-nspkg|.*coverage.*|pytest-cov|pywin32|.*_redirector")


class Site(NamedTuple):
    paths: list[str]
    """The folder itself, then those that its .pth files name."""
    mapped: dict[str, str]
    """Modules that an editable install maps to a package folder or a file."""
    hooks: list[str]
    """Start-up lines that may install an import hook which only its own interpreter can answer for."""
    versions: dict[str, tuple[int, ...]]


def canonical(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


def read_site(folder: str) -> Site:
    site = Site([folder], {}, [], {})
    for name in list_folder(folder):
        if name.endswith(_METADATA):
            _add_version(folder, name, site.versions)
        elif name.endswith((".pth", ".egg-link")) and not name.startswith("."):
            _add_path_file(folder, name, site)
    return site


def list_folder(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def read_text(path: str) -> str:
    """The start of a small text file, or nothing."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(200_000)
    except OSError:
        return ""


def _add_version(folder: str, entry: str, versions: dict[str, tuple[int, ...]]) -> None:
    name, version = os.path.splitext(entry)[0], ""
    if match := _NAME_AND_VERSION.fullmatch(name):
        name, version = match.groups()
    else:
        base = os.path.join(folder, entry)
        text = read_text(os.path.join(base, "METADATA")) or read_text(os.path.join(base, "PKG-INFO")) or read_text(base)
        if match := re.search(r"^Version: *(\S+)", text, re.MULTILINE):
            version = match[1]
    if release := re.match(r"(?:\d+!)?(\d{1,18}(?:\.\d{1,18})*)", version):
        versions.setdefault(canonical(name), tuple(map(int, release[1].split("."))))


def _add_path_file(folder: str, name: str, site: Site) -> None:
    for line in read_text(os.path.join(folder, name)).splitlines():
        if imported := _IMPORTED.match(line):
            if _HARMLESS.fullmatch(os.path.splitext(name)[0]):
                continue
            mapped = _finder_mapping(read_text(os.path.join(folder, imported[1] + ".py")))
            site.mapped.update(mapped)
            if not mapped:
                site.hooks.append(line)
        elif line.strip() not in ("", ".") and not line.startswith("#"):
            path = os.path.normpath(os.path.join(folder, line.rstrip()))
            site.paths.append(path)
            for entry in list_folder(path):
                if entry.endswith(_METADATA):  # `setup.py develop` leaves its metadata with the source.
                    _add_version(path, entry, site.versions)


def _finder_mapping(source: str) -> dict[str, str]:
    """The table in the finder that setuptools writes, or the `editables` library for hatch and pdm."""
    tables = re.findall(r"^MAPPING\b[^=\n]*= *(\{.*\})", source, re.MULTILINE)
    tables += (f"[{pair}]" for pair in re.findall(r"\.map_module(\(.*\))", source))
    if not tables:
        return {}
    from ast import literal_eval

    try:
        return {str(name): str(path) for table in tables for name, path in dict(literal_eval(table)).items()}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return {}
