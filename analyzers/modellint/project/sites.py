"""Read a site-packages folder as files: its versions, and what its .pth files add to the search path."""

import ast
import json
import os
import re
import warnings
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
    site = Site([], {}, [], {})
    _add_site(folder, site)
    return site


def _add_site(folder: str, site: Site) -> None:
    site.paths.append(folder)
    names = list_folder(folder)
    for name in names:
        if name.endswith(_METADATA):
            _add_version(folder, name, site.versions)
    for name in names:
        if name.endswith((".pth", ".egg-link")) and not name.startswith("."):
            _add_path_file(folder, name, site)


def list_folder(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def read_text(path: str, limit: int = 200_000) -> str:
    """The start of a small text file, or nothing."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            data = file.read(limit)
    except OSError:
        return ""
    return data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n")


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
            if layers := _added_sites(line):
                for layer in layers:
                    if layer not in site.paths:
                        _add_site(layer, site)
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


def _added_sites(line: str) -> list[str]:
    """The environments that a line puts under this one, as `uv run --with` does."""
    calls = calls_in(line, "addsitedir")
    given = (call.args[0].value for call in calls if call.args and isinstance(call.args[0], ast.Constant))
    return [os.path.normpath(path) for path in given if isinstance(path, str) and os.path.isabs(path)]


def calls_in(source: str, *names: str) -> list[ast.Call]:
    """The calls of functions or methods with these names, in start-up code."""
    if not any(name in source for name in names):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [call for call in calls if getattr(call.func, "attr", getattr(call.func, "id", "")) in names]


def _finder_mapping(source: str) -> dict[str, str]:
    """The table in the finder that setuptools writes, or the `editables` library for hatch and pdm."""
    tables = re.findall(r"^MAPPING\b[^=\n]*= *(\{.*\})", source, re.MULTILINE)
    tables += (f"[{pair}]" for pair in re.findall(r"\.map_module(\(.*\))", source))
    if not tables:
        return {}
    try:
        return {str(name): str(path) for table in tables for name, path in dict(ast.literal_eval(table)).items()}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return {}
