"""The ignore files that apply in a folder."""

import os
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class IgnoreFile(NamedTuple):
    folder: str
    spec: "GitIgnoreSpec"

    def decides(self, path: str, is_folder: bool) -> bool | None:
        """True to ignore, False to bring back, None when no pattern matches."""
        relative = path[len(self.folder.rstrip(os.sep)) + 1 :]
        return self.spec.check_file(relative + ("/" if is_folder else "")).include


def ignore_files(folder: str) -> list[IgnoreFile]:
    """A folder's own, weakest first."""
    paths = (os.path.join(folder, ".git", "info", "exclude"), os.path.join(folder, ".gitignore"))
    return [IgnoreFile(folder, _compile(patterns)) for path in paths if (patterns := _patterns(path))]


def is_ignored(files: list[IgnoreFile], path: str, is_folder: bool) -> bool:
    """The nearest file that has an opinion decides."""
    return next((said for file in reversed(files) if (said := file.decides(path, is_folder)) is not None), False)


def _patterns(path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return [line for line in file.read().split("\n") if line.strip() and not line.startswith("#")]
    except OSError:
        return []


def _compile(patterns: list[str]) -> "GitIgnoreSpec":
    import re

    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns, backend="simple")
    except (ValueError, re.error):
        # Git passes over a pattern that it cannot read.
        usable = [pattern for pattern in patterns if len(patterns) > 1 and _compile([pattern]).patterns]
        return GitIgnoreSpec.from_lines(usable, backend="simple")
