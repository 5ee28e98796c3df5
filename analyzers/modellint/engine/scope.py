"""Which files can hold evidence about the reported ones."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from modellint.findings import Gap

ANYTHING = "*"
"""What a file imports that loads modules by name."""
LOADERS = frozenset({"importlib", "pydoc", "pkgutil", "hydra", "hyperpyyaml", "mmengine"})
MOST_SCRIPTS = 30
MOST_IMPORTERS = 500
_ADVICE = "Check the whole project, or run with `--exact`."


class Scope(NamedTuple):
    files: set[str]
    gaps: tuple[Gap, ...]


def with_importers(reported: Iterable[str], imports: Mapping[str, Iterable[str]], *, exact: bool = False) -> Scope:
    """The reported files, and all that import one of them, directly or not.

    Code that loads modules by name may reach any file, so the scripts that use it count too, unless they are many.
    In a large library every file imports every other through the top package. There only the nearest count, and the
    scripts outside it.
    """
    importers: dict[str, list[str]] = {}
    for path, imported in imports.items():
        for target in imported:
            importers.setdefault(target, []).append(path)
    loaders = [path for path in set().union(*_rings([ANYTHING], importers)) - {ANYTHING} if path not in importers]
    rings = _rings(reported, importers)
    found: set[str] = set().union(*rings[:2])
    for ring in rings[2:]:
        if not exact and len(found) + len(ring) > len(rings[0]) + MOST_IMPORTERS:
            break
        found |= ring
    distant = (path for ring in rings for path in ring - found)
    scripts = [path for path in distant if os.path.join(os.path.dirname(path), "__init__.py") not in imports]
    found.update(*(paths for paths in (loaders, scripts) if exact or len(paths) <= MOST_SCRIPTS))
    left_out = len(set(loaders).union(*rings) - found)
    message = f"Left out {left_out:,} distant files that may use this code, as there are many."
    return Scope(found, (Gap("code", message, _ADVICE, None),) if left_out else ())


def _rings(paths: Iterable[str], importers: dict[str, list[str]]) -> list[set[str]]:
    """These files, then those that import one of them, and so on."""
    rings, seen = [set(paths)], set[str]()
    while rings[-1]:
        seen |= rings[-1]
        rings.append({importer for path in rings[-1] for importer in importers.get(path, ())} - seen)
    return rings
