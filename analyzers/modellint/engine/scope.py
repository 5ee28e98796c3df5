"""Which files can hold evidence about the reported ones."""

from collections.abc import Iterable, Mapping


def with_importers(reported: Iterable[str], imports: Mapping[str, Iterable[str]]) -> set[str]:
    """The reported files, and all that import one of them, directly or not."""
    importers: dict[str, list[str]] = {}
    for path, imported in imports.items():
        for target in imported:
            importers.setdefault(target, []).append(path)
    found = set(reported)
    pending = list(found)
    while pending:
        new = [path for path in importers.get(pending.pop(), ()) if path not in found]
        found.update(new)
        pending += new
    return found
