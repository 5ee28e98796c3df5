"""Find the configuration that applies to a folder."""

import os

from modellint.config.errors import ConfigError
from modellint.config.files import FILE_NAMES, load
from modellint.config.options import Config, Options
from modellint.project.paths import lineage

_PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def installed_in(path: str) -> str | None:
    """The site-packages folder that holds a path."""
    if "-packages" not in path:
        return None
    return next((folder for folder in lineage(path) if os.path.basename(folder) in _PACKAGE_FOLDERS), None)


class Resolver:
    """The nearest file applies, whole; files do not inherit. `overrides` win over it.

    Without `trusted`, a file cannot choose an interpreter to start or a folder to write in.
    """

    def __init__(
        self, overrides: Options, cwd: str, *, isolated: bool = False, file: str | None = None, trusted: bool = True
    ) -> None:
        self._overrides = overrides.validated(cwd)
        self._cwd = cwd
        self._isolated = isolated
        self._file = file and os.path.normpath(os.path.join(cwd, file))
        self._trusted = trusted
        self._by_folder: dict[str, Config] = {}
        self._by_file: dict[str | None, Config] = {}
        self._stamps: dict[str, tuple[int, int] | None] = {}

    def config(self, folder: str) -> Config:
        if folder not in self._by_folder:
            self._by_folder[folder] = self._find(folder)
        return self._by_folder[folder]

    def is_stale(self) -> bool:
        """Whether a file that was read has changed since."""
        return any(stamp(path) != before for path, before in self._stamps.items())

    def forget(self) -> None:
        self._by_folder.clear()
        self._by_file.clear()
        self._stamps.clear()

    def _find(self, folder: str) -> Config:
        if self._file:
            if config := self._from_file(self._file):
                return config
            raise ConfigError(f"{self._file}: The file has no [tool.modellint] table.")
        # An installed package is no part of the project that happens to hold the environment.
        if not self._isolated and not installed_in(folder):
            for name in FILE_NAMES:
                path = os.path.join(folder, name)
                if os.path.isfile(path) and (config := self._from_file(path)):
                    return config
            if (parent := os.path.dirname(folder)) != folder:
                return self.config(parent)
        if None not in self._by_file:
            self._by_file[None] = Config(None, Options(), self._cwd, self._overrides, self._cwd)
        return self._by_file[None]

    def _from_file(self, path: str) -> Config | None:
        if path not in self._by_file:
            self._stamps[path] = stamp(path)
            options = load(path)
            if options is None:
                return None
            if not self._trusted:
                options = options._replace(python=None, cache_dir=None)
            self._by_file[path] = Config(path, options, os.path.dirname(path), self._overrides, self._cwd)
        return self._by_file[path]


def stamp(path: str) -> tuple[int, int] | None:
    """Changes whenever the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return max(status.st_mtime_ns, status.st_ctime_ns), status.st_size
