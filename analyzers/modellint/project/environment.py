"""Which packages are installed. An environment is read as files wherever its layout allows."""

import json
import os
import re
import site
import sys
from functools import lru_cache
from typing import NamedTuple

from modellint.project import pins, sites
from modellint.project.paths import is_inside, lineage, spelled_like

_MARKS = (".git", "pyproject.toml", "modellint.toml")
_LOCAL = (".venv", "venv", "env", ".env", ".conda", os.path.join(".pixi", "envs", "default"))
_FRAMEWORKS = ("torch", "paddle")
_ASK_SECONDS = 20
_ASK = (
    "import json, os, site; "
    "user = [site.getusersitepackages()] * (not os.path.exists(os.path.join(site.PREFIXES[0], 'pyvenv.cfg'))); "
    "print(); print(json.dumps(user + site.getsitepackages()))"
)


class BadEnvironment(ValueError):
    """The chosen Python cannot be used. The message is meant for the user."""


class Environment(NamedTuple):
    """Plain data, so it is its own cache key."""

    paths: tuple[str, ...] = ()
    """Where top-level imports are looked for. The standard library is described, not read, so it is left out."""
    mapped: tuple[tuple[str, str], ...] = ()
    hooks: tuple[str, ...] = ()
    versions: tuple[tuple[str, tuple[int, ...]], ...] = ()
    """What is installed, else what the project pins."""
    named: tuple[str, ...] = ()
    """Every distribution that is installed or required, with or without a limit on its version."""
    interpreter: str | None = None
    """What may be started to ask about `hooks`. Never one that came with the checked project."""
    python_version: tuple[int, ...] = sys.version_info[:2]


def find_environment(python: str | None, root: str, *, trusted: bool = True) -> Environment:
    """The chosen environment, else the active one, else the project's own, else the one that is running.

    Without trust no interpreter is started at all, since an editable install can make it run the project's code.
    """
    homes = _homes(root)
    folders, interpreter = _chosen(python, root, trusted) if python else _default(homes)
    version = _python_version(folders, homes)
    if interpreter and not _may_start(interpreter, root, trusted):
        interpreter = None
    extra = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    folders = [*extra, *folders]
    pinned = [path for home in homes for path in pins.pin_files(home)]
    found = _read(root, tuple(folders), tuple(pinned), tuple(map(_modified, [*folders, *pinned])))
    return found._replace(interpreter=interpreter, python_version=version)


def _homes(root: str) -> list[str]:
    """The root, and the projects around it in its repository: a workspace keeps one environment at its top."""
    homes, user = [root], os.path.expanduser("~")
    for folder in lineage(os.path.dirname(root)):
        if os.path.exists(os.path.join(homes[-1], ".git")) or is_inside(user, folder):
            break
        if any(os.path.exists(os.path.join(folder, mark)) for mark in _MARKS):
            homes.append(folder)
    return homes


def _may_start(interpreter: str, root: str, trusted: bool) -> bool:
    """Not a program that came with the project, or with the repository or download that the project is part of."""
    if not trusted or interpreter == sys.executable:
        return trusted
    home, folder = os.path.expanduser("~"), root
    while not is_inside(home, folder) and (parent := os.path.dirname(folder)) != folder:
        is_named = os.path.normcase(folder) in map(os.path.normcase, (root, os.getcwd()))
        is_checked = is_named or any(os.path.exists(os.path.join(folder, m)) for m in _MARKS)
        if is_checked and is_inside(interpreter, folder):
            return False
        folder = parent
    return not any(is_inside(interpreter, os.path.join(root, name)) for name in _LOCAL)


def _modified(folder: str) -> int:
    try:
        return os.stat(folder).st_mtime_ns
    except OSError:
        return 0


@lru_cache(maxsize=16)
def _read(root: str, folders: tuple[str, ...], pinned: tuple[str, ...], _stamps: tuple[int, ...]) -> Environment:
    found = [sites.read_site(folder) for folder in folders if os.path.isdir(folder)]
    mapped = {name: spelled_like(path, root) for one in reversed(found) for name, path in one.mapped.items()}
    installed = {name: version for one in reversed(found) for name, version in one.versions.items()}
    versions = pins.read_pins(pinned) | installed
    return Environment(
        tuple(dict.fromkeys(spelled_like(path, root) for one in found for path in one.paths)),
        tuple(mapped.items()),
        tuple(hook for one in found for hook in one.hooks),
        tuple((name, version) for name, version in versions.items() if version),
        tuple(versions),
    )


def default_interpreter(root: str) -> str:
    """That of the environment which `find_environment` takes when none is chosen."""
    return _default(_homes(root))[1] or sys.executable


def _default(homes: list[str]) -> tuple[list[str], str | None]:
    """An active environment without a framework may be a tool's, such as pre-commit's, so the next is read too."""
    names = [*filter(None, [os.environ.get("UV_PROJECT_ENVIRONMENT")]), *_LOCAL]
    local = next(filter(_site_folders, (os.path.join(home, name) for home in homes for name in names)), None)
    conda = os.environ.get("CONDA_PREFIX")
    # Conda's base environment is active in every shell, so it says less than the project's own.
    later = [local, conda] if os.environ.get("CONDA_DEFAULT_ENV") == "base" else [conda, local]
    folders: list[str] = []
    interpreter = None
    for prefix in map(os.path.abspath, filter(None, (os.environ.get("VIRTUAL_ENV"), *later))):
        if own := _site_folders(prefix):
            folders, interpreter = [*dict.fromkeys(folders + own)], _interpreter_in(prefix)
            if prefix == local or _has_framework(own):
                break
    if folders:
        return folders, interpreter
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [*user, *site.getsitepackages()], sys.executable


def _has_framework(folders: list[str]) -> bool:
    return any(os.path.isdir(os.path.join(folder, name)) for folder in folders for name in _FRAMEWORKS)


def _python_version(folders: list[str], homes: list[str]) -> tuple[int, ...]:
    """That of the environment which holds the framework. Without one, `.python-version` knows better."""
    used = [folder for folder in folders if _has_framework([folder])]
    asked = [sites.read_text(os.path.join(home, ".python-version")) for home in homes]
    for text in [*map(_version_text, used), *asked, *map(_version_text, reversed(folders))]:
        if match := re.search(r"^(?:version(?:_info)? *= *|c?python[-@]?|pypy)?3\.(\d\d?)(?!\d)", text, re.MULTILINE):
            return 3, int(match[1])
    return sys.version_info[:2]


def _version_text(folder: str) -> str:
    """The places that may name a site folder's Python, one a line. On Windows its path does not."""
    parent = os.path.dirname(folder)
    if os.path.basename(parent) != "Lib":
        return os.path.basename(parent)
    prefix = os.path.dirname(parent)
    names = sites.list_folder(prefix)
    libraries = [f"3.{match[1]}" for name in names if (match := re.fullmatch(r"python3(\d+)\.dll", name))]
    return "\n".join([sites.read_text(os.path.join(prefix, "pyvenv.cfg")), *libraries])


def _chosen(python: str, root: str, trusted: bool) -> tuple[list[str], str | None]:
    path = os.path.abspath(os.path.expanduser(python))
    if not os.path.lexists(path) and os.path.basename(python) == python:
        from shutil import which

        path = os.path.abspath(which(python) or path)
    if not os.path.lexists(path):
        raise BadEnvironment(
            f"The Python environment {python} does not exist. Name an interpreter or a virtual environment."
        )
    if os.path.isdir(path):
        if os.path.basename(path) in ("site-packages", "dist-packages"):
            return [path], None
        if folders := _site_folders(path):
            return folders, _interpreter_in(path)
        raise BadEnvironment(f"{python} is not a Python environment: it has no site-packages folder.")
    # Not resolved: a virtual environment's interpreter is a link to the one that it was made from.
    for prefix in (os.path.dirname(os.path.dirname(path)), os.path.dirname(path)):
        is_environment = any(os.path.exists(os.path.join(prefix, mark)) for mark in ("pyvenv.cfg", "conda-meta"))
        if is_environment and re.match(r"python|pypy", os.path.basename(path), re.IGNORECASE):
            return _site_folders(prefix), path
    if not _may_start(path, root, trusted):
        if folders := _site_folders(os.path.dirname(os.path.dirname(path))):
            return folders, None
        reason = "it is inside the checked project" if trusted else "the workspace is not trusted"
        raise BadEnvironment(f"{python} has no site-packages folder beside it, and is not started because {reason}.")
    return list(_ask(path)), path


def _site_folders(prefix: str) -> list[str]:
    libraries = [os.path.join(prefix, name) for name in ("lib", "lib64")]
    candidates = [
        os.path.join(library, name, "site-packages")
        for library in libraries
        for name in sites.list_folder(library)
        if name.startswith(("python", "pypy")) and not os.path.islink(os.path.join(library, name))
    ]
    candidates.append(os.path.join(prefix, "Lib", "site-packages"))
    distinct = {os.path.realpath(folder): folder for folder in reversed(candidates) if os.path.isdir(folder)}
    return [*reversed(distinct.values()), *_system_folders(prefix)]


def _system_folders(prefix: str) -> list[str]:
    """Those of the base interpreter, for a virtual environment made with --system-site-packages."""
    text = sites.read_text(os.path.join(prefix, "pyvenv.cfg"))
    config = {
        key.strip().lower(): value.strip() for key, _, value in (line.partition("=") for line in text.splitlines())
    }
    if config.get("include-system-site-packages", "").lower() != "true" or "home" not in config:
        return []
    home = config["home"]
    base = os.path.dirname(home)
    python = "python" + ".".join((config.get("version") or config.get("version_info", "")).split(".")[:2])
    candidates = [
        os.path.join(base, "local", "lib", python, "dist-packages"),
        os.path.join(base, "lib", python, "site-packages"),
        os.path.join(base, "lib", "python3", "dist-packages"),
        os.path.join(home, "Lib", "site-packages"),
    ]
    return [folder for folder in candidates if os.path.isdir(folder)]


def _interpreter_in(prefix: str) -> str | None:
    candidates = (
        os.path.join(prefix, *parts) for parts in (("bin", "python"), ("Scripts", "python.exe"), ("python.exe",))
    )
    return next(filter(os.path.isfile, candidates), None)


@lru_cache(maxsize=16)
def _ask(interpreter: str) -> tuple[str, ...]:
    """Only the interpreter knows where a system installation keeps its packages."""
    import subprocess

    try:
        answer = subprocess.run(
            [interpreter, "-I", "-c", _ASK], stdin=subprocess.DEVNULL, capture_output=True, timeout=_ASK_SECONDS
        )
        return tuple(map(os.path.abspath, json.loads(answer.stdout.splitlines()[-1])))
    except OSError as error:
        reason = f"it cannot be started ({error.strerror})"
    except subprocess.TimeoutExpired:
        reason = f"it did not answer within {_ASK_SECONDS} seconds"
    except (ValueError, IndexError, TypeError):
        reason = "it did not answer like Python 3"
    raise BadEnvironment(f"{interpreter} is not a usable Python interpreter: {reason}.")
