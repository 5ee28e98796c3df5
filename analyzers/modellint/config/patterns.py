"""Path globs with Ruff's meaning: a glob matches a file or folder name, or a path from its own folder."""

import fnmatch
import os
import re
from collections.abc import Iterable

from modellint.project.paths import is_inside, lineage

__all__ = ["Patterns", "is_inside"]


def _alternatives(glob: str) -> list[str]:
    """Expand `{a,b}`, and let `**/` match no folder too."""
    if braces := re.search(r"\{([^{}]*,[^{}]*)\}", glob):
        head, tail = glob[: braces.start()], glob[braces.end() :]
        return [whole for part in braces[1].split(",") for whole in _alternatives(head + part + tail)]
    head, stars, tail = glob.partition("**/")
    return [head + middle + rest for middle in ("", "*/") for rest in _alternatives(tail)] if stars else [glob]


class Patterns:
    """A set of (glob, folder that it is relative to). The names in `outside_packages` match only there."""

    def __init__(self, globs: Iterable[tuple[str, str]], outside_packages: tuple[str, ...] = ()) -> None:
        self.globs = list(globs)
        self._outside_packages = outside_packages
        self._names: set[str] = set()
        self._name_globs: list[str] = []
        self._path_globs: list[str] = []
        for whole, folder in self.globs:
            for glob in _alternatives(whole.replace("\\", "/").rstrip("/")):
                if "/" not in glob and not re.search(r"[*?\[]", glob):
                    self._names.add(glob)
                    continue
                if "/" not in glob:
                    self._name_globs.append(glob)
                    if glob.startswith("*"):
                        continue
                literal_folder = re.sub(r"([*?\[])", r"[\1]", folder)
                self._path_globs.append(os.path.normpath(os.path.join(literal_folder, glob)))

    def matches(self, path: str) -> bool:
        name = os.path.basename(path)
        return (
            name in self._names
            or (name in self._outside_packages and not _is_in_package(path))
            or any(fnmatch.fnmatch(name, glob) for glob in self._name_globs)
            or any(fnmatch.fnmatch(path, glob) for glob in self._path_globs)
        )

    def covers(self, path: str, top: str) -> bool:
        """Whether it matches the path, or a folder between the path and `top`."""
        return any(self.matches(part) for part in lineage(path, top))

    def sparing(self, folder: str) -> "Patterns":
        """Without the globs, such as `legacy/**`, that would hide everything in a folder the user named."""
        if not any(glob.endswith("*") for glob in self._path_globs):
            return self
        anything = os.path.join(folder, "\0")
        return Patterns((pair for pair in self.globs if not Patterns([pair]).matches(anything)), self._outside_packages)


def _is_in_package(folder: str) -> bool:
    return any(os.path.isfile(os.path.join(one, "__init__.py")) for one in (folder, os.path.dirname(folder)))
