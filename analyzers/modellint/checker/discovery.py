"""Which files to check, and which project each belongs to."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from modellint.checker.gitignore import IgnoreFile, ignore_files, is_ignored, tracked
from modellint.checker.problems import UNREADABLE
from modellint.config import Config, Resolver
from modellint.config.files import FILE_NAMES
from modellint.config.patterns import Patterns
from modellint.config.resolver import installed_in
from modellint.findings import Finding
from modellint.project.paths import is_inside, lineage

SUFFIXES = (".py", ".ipynb")
_PROJECT_MARKS = (".git", *FILE_NAMES)
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class Home(NamedTuple):
    """Where a file belongs."""

    root: str
    scope: str | None
    """The folder whose files are evidence. With None, only the named files are."""


class Project(NamedTuple):
    home: Home
    config: Config
    reported: list[str]
    files: list[str]


class Listing(NamedTuple):
    files: list[str]
    problems: list[Finding]


class Discovery:
    """Remembers what it has listed, because the editor asks on every keystroke."""

    def __init__(self, resolver: Resolver, cwd: str, *, trusted: bool = True) -> None:
        """Without trust git is not started, so a tracked file that an ignore file lists is skipped."""
        self._trusted = trusted
        self._tracked: dict[str, set[str]] = {}
        self._resolver = resolver
        self._cwd = cwd
        self._marked: dict[str, str | None] = {}
        self._listings: dict[str, Listing] = {}
        self._members: dict[Home, list[str]] = {}
        self._ignores: dict[str, list[IgnoreFile]] = {}
        temporary = (os.environ.get(name) for name in ("TMPDIR", "TEMP"))
        shared = [os.path.expanduser("~"), "/tmp", "/var/tmp", *filter(None, temporary)]
        self._shared = {os.path.normcase(spell(one)) for one in shared for spell in (os.path.abspath, os.path.realpath)}

    def projects(self, paths: Sequence[str]) -> tuple[list[Project], list[Finding]]:
        """The projects that these files and folders touch, and findings for folders that cannot be listed."""
        reported: dict[Home, list[str]] = {}
        problems: list[Finding] = []
        seen: set[str] = set()
        # Outer folders first, so that a file that is also named itself stays in its folder's project.
        for path in sorted(set(paths), key=lambda path: (len(path), path)):
            is_folder = os.path.isdir(path)
            folder = path if is_folder else os.path.dirname(path)
            if self._resolver.config(folder).force_exclude and self.is_excluded(path, by_git=is_folder):
                continue
            listing = self._list(path) if is_folder else Listing([path], [])
            problems += [problem for problem in listing.problems if problem not in problems]
            homes: dict[str, Home] = {}
            for file in listing.files:
                if file not in seen:
                    seen.add(file)
                    parent = os.path.dirname(file)
                    if parent not in homes:
                        homes[parent] = self._home(parent, path if is_folder else None)
                    reported.setdefault(homes[parent], []).append(file)
        projects = [
            Project(home, self._resolver.config(home.root), sorted(files), sorted({*files, *self._evidence(home)}))
            for home, files in reported.items()
        ]
        return sorted(projects, key=lambda project: project.reported), problems

    def is_excluded(self, path: str, *, by_git: bool = True) -> bool:
        """Whether a walk of the project would pass over this path."""
        if installed_in(path):
            return True
        folder = os.path.dirname(path)
        config = self._resolver.config(folder)
        parts = list(lineage(path, self._top(folder)))
        if any(
            config.exclude.matches(part) or any(os.path.exists(os.path.join(part, mark)) for mark in _ENVIRONMENT_MARKS)
            for part in parts
        ):
            return True
        ignored = (is_ignored(self._ignores_above(part), part, os.path.isdir(part)) for part in parts)
        return by_git and config.respect_gitignore and any(ignored) and not self._is_tracked(path)

    def is_shared(self, folder: str) -> bool:
        """Whether a folder holds unrelated things, and so is never taken for a project unasked."""
        return os.path.normcase(folder) in self._shared or folder == os.path.dirname(folder)

    def _home(self, folder: str, named: str | None) -> Home:
        if site := installed_in(folder):
            return Home(site, None)
        if root := self._marked_root(folder):
            return Home(root, root)
        if is_inside(folder, self._cwd) and not self.is_shared(self._cwd):
            named = self._cwd
        root = top = named or folder
        while os.path.isfile(os.path.join(root, "__init__.py")) and not self.is_shared(root):
            root, top = os.path.dirname(root), root
        if named:
            return Home(root, top)
        return Home(root, next((scope for scope in (root, top) if not self.is_shared(scope)), None))

    def _marked_root(self, folder: str) -> str | None:
        if folder not in self._marked:
            if self.is_shared(folder):
                self._marked[folder] = None
            elif any(os.path.exists(os.path.join(folder, mark)) for mark in _PROJECT_MARKS):
                self._marked[folder] = folder
            else:
                self._marked[folder] = self._marked_root(os.path.dirname(folder))
        return self._marked[folder]

    def _evidence(self, home: Home) -> list[str]:
        """The files of a project, without those of projects nested in it."""
        if home.scope is None:
            return []
        if home not in self._members:
            own = self._marked_root(home.scope)
            files = (self._listings.get(home.scope) or self._walk(home.scope, nested=False)).files
            self._members[home] = [file for file in files if self._marked_root(os.path.dirname(file)) == own]
        return self._members[home]

    def _top(self, folder: str) -> str:
        """The highest folder whose ignore files count: the repository's, or else the project's."""
        if installed_in(folder):
            return folder
        for above in lineage(folder):
            if not self.is_shared(above) and os.path.exists(os.path.join(above, ".git")):
                return above
        return self._marked_root(folder) or (self._cwd if is_inside(folder, self._cwd) else folder)

    def _is_tracked(self, path: str) -> bool:
        """Git's ignore rules do not apply to what it already holds, such as `src/models/` under `models/`."""
        top = self._top(os.path.dirname(path))
        if top not in self._tracked:
            is_repository = self._trusted and os.path.exists(os.path.join(top, ".git"))
            self._tracked[top] = tracked(top) if is_repository else set()
        return path in self._tracked[top]

    def _ignores_in(self, folder: str) -> list[IgnoreFile]:
        if folder not in self._ignores:
            self._ignores[folder] = ignore_files(folder)
        return self._ignores[folder]

    def _ignores_above(self, path: str) -> list[IgnoreFile]:
        top = self._top(path if os.path.isdir(path) else os.path.dirname(path))
        folders = [folder for folder in lineage(path) if folder != path and is_inside(folder, top)]
        return [file for folder in reversed(folders) for file in self._ignores_in(folder)]

    def _list(self, top: str) -> Listing:
        if top not in self._listings:
            self._listings[top] = self._walk(top, nested=True)
        return self._listings[top]

    def _walk(self, top: str, *, nested: bool) -> Listing:
        """Every source file under a folder. Whatever would exclude the folder itself does not count."""
        stops = _ENVIRONMENT_MARKS if nested else (*_ENVIRONMENT_MARKS, *_PROJECT_MARKS)
        listing = Listing([], [])
        links: list[str] = []
        excludes: dict[Config, Patterns] = {}
        anything = os.path.join(top, "\0.py")
        pending = [(top, [file for file in self._ignores_above(top) if not file.decides(anything, False)], False)]
        while pending:
            folder, ignores, is_in_ignored = pending.pop()
            try:
                with os.scandir(folder) as scan:
                    entries = {entry.name: entry for entry in scan}
            except OSError as error:
                listing.problems.append(UNREADABLE.in_file(folder, f"This folder was not checked: {error.strerror}."))
                continue
            if folder != top and any(mark in entries for mark in stops):
                continue
            config = self._resolver.config(folder)
            if config not in excludes:
                excludes[config] = config.exclude.sparing(top)
            if config.respect_gitignore and (".gitignore" in entries or ".git" in entries):
                ignores = ([] if ".git" in entries else ignores) + self._ignores_in(folder)
            for name, entry in entries.items():
                # Links to folders are not followed: they loop, and in model code they lead to data sets.
                is_folder = entry.is_dir(follow_symlinks=False)
                if not (is_folder or name.lower().endswith(SUFFIXES)) or excludes[config].matches(entry.path):
                    continue
                ignored = config.respect_gitignore and (is_in_ignored or is_ignored(ignores, entry.path, is_folder))
                if ignored and not self._is_tracked(entry.path):
                    continue
                if is_folder:
                    pending.append((entry.path, ignores, ignored))
                else:
                    (links if entry.is_symlink() else listing.files).append(entry.path)
        listing.files.extend(_distinct_links(links, listing.files))
        return listing


def _distinct_links(links: list[str], files: list[str]) -> list[str]:
    """The links that do not lead to a file which is listed already."""
    seen = set(map(os.path.realpath, files)) if links else set()
    targets = {os.path.realpath(link): link for link in sorted(links, reverse=True) if not os.path.isdir(link)}
    return [link for target, link in targets.items() if target not in seen]
