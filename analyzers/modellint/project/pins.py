"""The versions that a project asks for. They stand in where nothing is installed, as in a lint job."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from modellint.project.sites import canonical, list_folder, read_text

Version = tuple[int, ...]
Wish = tuple[str, str]
"""A distribution, and a specifier such as `>=2,<2.5`."""

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")
_LATER = ("pyproject.toml", "environment.yml", "environment.yaml")
_LARGEST_FILE = 20_000_000
_LOCKED = re.compile(r'^name = "([^"]+)"\nversion = "([^"]+)"', re.MULTILINE)
_REQUIREMENT = re.compile(r"""[\s"'-]*(?:[\w.-]+::)?([A-Za-z][\w.-]*)\s*(?:\[[^\]]*\])?([^;#@]*)""")
_REPOSITORY = re.compile(r"^\s*(?:-e\s+)?git\+\S*/([\w-]+)(?:\.git)?(?:[@#].*)?\s*$")
_CLAUSE = re.compile(r"(?<![\w.+=<>!~^])([=<>!~^]*)\s*v?(\d{1,9}(?:\.\d{1,9})*)")
_CONDA_NAMES = {"pytorch": "torch", "pytorch-cpu": "torch", "pytorch-gpu": "torch"}
_LAST_MINOR = 99


def pin_files(folder: str) -> list[str]:
    """The most exact first."""
    names = list_folder(folder)
    lists = [name for name in names if name.startswith(("requirements", "constraints"))]
    if "requirements" in lists:
        lists += [os.path.join("requirements", name) for name in list_folder(os.path.join(folder, "requirements"))]
    lists = sorted((name for name in lists if name.endswith((".txt", ".in"))), key=lambda n: n != "requirements.txt")
    chosen = [*(name for name in _LOCKS if name in names), *lists, *(name for name in _LATER if name in names)]
    return [os.path.join(folder, name) for name in chosen]


def read_pins(files: Iterable[str]) -> dict[str, Version | None]:
    """The newest version that is allowed, or None without a limit. The first file to name a distribution decides."""
    pins: dict[str, Version | None] = {}
    for path in files:
        found: dict[str, list[Version]] = {}
        for name, specifier in _wishes(os.path.basename(path), read_text(path, _LARGEST_FILE)):
            found.setdefault(_CONDA_NAMES.get(name, canonical(name)), []).extend(_newest(specifier))
        pins = {name: max(versions, default=None) for name, versions in found.items()} | pins
    return pins


def _wishes(name: str, text: str) -> list[Wish]:
    try:
        if name == "pyproject.toml":
            return list(_declared(text))
        if name == "Pipfile.lock":
            import json

            return [(key, str(entry.get("version"))) for key, entry in json.loads(text)["default"].items()]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []  # The file is another tool's, which will say what is wrong with it.
    # To parse a lock file of a megabyte as TOML would take longer than a cached check.
    return _LOCKED.findall(text) if name in _LOCKS else _requirements(text.splitlines())


def _requirements(lines: Iterable[object]) -> list[Wish]:
    named = (_REPOSITORY.sub(r"\1", line) for line in lines if isinstance(line, str))
    matches = (_REQUIREMENT.match(line.partition(" --")[0]) for line in named)
    return [(match[1], match[2]) for match in matches if match]


def _declared(text: str) -> Iterator[Wish]:
    if "dependenc" not in text:
        return
    import tomllib

    document: dict[str, Any] = tomllib.loads(text)
    project = document.get("project", {})
    groups = project.get("optional-dependencies", {}) | document.get("dependency-groups", {})
    # An extra such as `oldest` says nothing about a package that the project itself requires.
    wishes = {name: wish for group in groups.values() for name, wish in _requirements(group)}
    required = _requirements(project.get("dependencies", ()))
    for name, wish in document.get("tool", {}).get("poetry", {}).get("dependencies", {}).items():
        choices = wish if isinstance(wish, list) else [wish]
        required += [(name, str(one.get("version", "") if isinstance(one, dict) else one)) for one in choices]
    yield from required
    yield from ((name, wish) for name, wish in wishes.items() if name not in dict(required))


def _newest(specifier: str) -> list[Version]:
    """One version, or none when nothing limits it from above."""
    limits = []
    for operator, digits in _CLAUSE.findall(specifier):
        version = tuple(map(int, digits.split(".")))
        if operator == "<":
            while len(version) > 1 and not version[-1]:
                version = version[:-1]
            version = (*version[:-1], version[-1] - 1)
        elif operator == "~=":
            version = version[:-1]
        elif operator == "^":
            version = version[: 1 if version[0] else 2]
        elif operator not in ("", "=", "==", "===", "<=", "~"):
            continue
        limits.append((*version, _LAST_MINOR) if len(version) == 1 else version)
    return [min(limits)] if limits else []
