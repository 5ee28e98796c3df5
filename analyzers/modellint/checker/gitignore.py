"""What git ignores: the ignore files that apply in a folder, and the tracked files that they do not apply to."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from modellint.project.paths import lineage

_GIT_SECONDS = 20


class _Pattern(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    folders_only: bool


class IgnoreFile(NamedTuple):
    folder: str
    patterns: list[_Pattern]
    """The last line first."""

    def decides(self, path: str, is_folder: bool) -> bool | None:
        """True to ignore, False to bring back, None when no pattern matches.

        As in git, a pattern must match this very path. A match of a folder above it has had its effect there.
        """
        name = "top" + path[len(self.folder.rstrip(os.sep)) :].replace(os.sep, "/")
        fitting = (one for one in self.patterns if (is_folder or not one.folders_only) and one.regex.fullmatch(name))
        return next((pattern.ignores for pattern in fitting), None)


def ignore_files(folder: str) -> list[IgnoreFile]:
    """A folder's own, weakest first."""
    paths = (os.path.join(folder, ".git", "info", "exclude"), os.path.join(folder, ".gitignore"))
    return [IgnoreFile(folder, list(_compile(lines))[::-1]) for path in paths if (lines := _lines(path))]


def is_ignored(files: list[IgnoreFile], path: str, is_folder: bool) -> bool:
    """The nearest file that has an opinion decides."""
    return next((said for file in reversed(files) if (said := file.decides(path, is_folder)) is not None), False)


def tracked(top: str) -> set[str]:
    """The source files that a repository holds, and the folders above them. Empty where git cannot say."""
    import subprocess

    # A repository's `core.fsmonitor` names a program, and a commit hook's variables name another repository's index.
    command = ["git", "-C", top, "-c", "core.fsmonitor=", "ls-files", "-z", "--", ":(icase)*.py", ":(icase)*.ipynb"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "_CONFIG" in name}
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=env, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return set()
    files = {os.path.join(top, name.replace("/", os.sep)) for name in os.fsdecode(done.stdout).split("\0") if name}
    return files.union(*(lineage(folder, top) for folder in set(map(os.path.dirname, files))))


def _lines(path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return [line for line in file.read().split("\n") if line.strip() and not line.startswith("#")]
    except OSError:
        return []


def _compile(lines: list[str]) -> Iterator[_Pattern]:
    """pathspec translates each glob. It has shortcuts for those that match anything, so all get a folder in front."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    for line in lines:
        line = line if line.endswith("\\ ") else line.rstrip(" ")
        glob = line.removeprefix("!").removesuffix("/")
        whole = "top/" + (glob.removeprefix("/") if "/" in glob else "**/" + glob)
        try:
            regex = GitIgnoreSpecPattern(whole + "/*" * whole.endswith("/**")).regex
        except (ValueError, re.error):  # Git passes over a pattern that it cannot read.
            continue
        if regex and glob:
            yield _Pattern(regex, not line.startswith("!"), line.endswith("/"))
