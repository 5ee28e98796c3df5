"""Which files can hold evidence about the reported ones."""

from collections.abc import Iterable, Mapping

ANYTHING = "*"
"""What a file imports that loads modules by name."""
LOADERS = frozenset({"importlib", "pydoc", "pkgutil", "hydra", "hyperpyyaml", "mmengine"})
MOST_SCRIPTS = 30


def with_importers(reported: Iterable[str], imports: Mapping[str, Iterable[str]]) -> set[str]:
    """The reported files, and all that import one of them, directly or not.

    Code that loads modules by name may reach any file, so the scripts that use it count too, unless they are many.
    """
    importers: dict[str, list[str]] = {}
    for path, imported in imports.items():
        for target in imported:
            importers.setdefault(target, []).append(path)
    scripts = [path for path in _closure([ANYTHING], importers) if path not in importers and path != ANYTHING]
    return _closure(reported, importers).union(scripts if len(scripts) <= MOST_SCRIPTS else ())


def _closure(paths: Iterable[str], importers: dict[str, list[str]]) -> set[str]:
    found = set(paths)
    pending = list(found)
    while pending:
        new = [path for path in importers.get(pending.pop(), ()) if path not in found]
        found.update(new)
        pending += new
    return found
