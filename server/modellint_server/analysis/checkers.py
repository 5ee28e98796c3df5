"""One long-lived Checker for each workspace folder, and one for the files outside them."""

import os
from collections.abc import Callable, Iterable

from modellint.checker import Checker, Notebook
from modellint.config import ConfigError, Options, Resolver
from modellint.config.patterns import is_inside
from modellint_server.analysis.messages import Buffer, Situation
from modellint_server.analysis.pages import cache_folder


def folder_of(path: str, situation: Situation) -> str | None:
    return max((folder for folder in situation.folders if is_inside(path, folder)), key=len, default=None)


def give(checker: Checker, buffer: Buffer) -> None:
    texts = [part.text for part in buffer.parts]
    if not buffer.is_notebook:
        checker.set_text(buffer.path, texts[0].removeprefix("\ufeff"))
    elif not (known := checker.documents.open_notebooks.get(buffer.path)) or list(known.cells) != texts:
        checker.set_notebook(buffer.path, Notebook(texts))


def for_explaining(folder: str, situation: Situation, targets: tuple[str, ...]) -> Checker:
    """A traceback is explained by any rule, whatever the user has chosen not to see. Raises ConfigError."""
    options = _options(folder, folder, situation)
    options = options._replace(targets=targets or options.targets, select=("ALL",), ignore=())
    checker = Checker(options, cwd=folder, trusted=situation.trusted, use_baseline=False, every_finding=True)
    for buffer in situation.buffers:
        give(checker, buffer)
    return checker


class Checkers:
    def __init__(self) -> None:
        self._live: dict[str | None, tuple[object, Checker]] = {}

    def get(self, folder: str | None, situation: Situation, *, verdicts: bool = False, shapes: bool = False) -> Checker:
        """It sees every open buffer, also those of other folders, which its files may import. Raises ConfigError."""
        cwd = folder or os.path.expanduser("~")
        options = _options(folder, cwd, situation)
        key = (options, verdicts, shapes)
        if folder not in self._live or self._live[folder][0] != key:
            checker = Checker(options, cwd=cwd, trusted=situation.trusted, verdicts=verdicts, shapes=shapes)
            self._live[folder] = (key, checker)
        checker = self._live[folder][1]
        for path in checker.documents.buffers.keys() - {buffer.path for buffer in situation.buffers}:
            checker.set_text(path, None)
        for buffer in situation.buffers:
            give(checker, buffer)
        return checker

    def warm_up(self, cancelled: Callable[[], bool]) -> None:
        for _, checker in self._live.values():
            checker.warm_up(cancelled)

    def rescan(self, folders: Iterable[str]) -> None:
        for folder in self._live.keys() - {None, *folders}:
            del self._live[folder]
        for _, checker in self._live.values():
            checker.refresh()


def _options(folder: str | None, cwd: str, situation: Situation) -> Options:
    preferences = situation.preferences_of(folder)
    python = preferences.interpreter
    if not python and os.path.exists(preferences.default_interpreter):
        configured = Resolver(Options(), cwd, trusted=situation.trusted).config(cwd).settings.python
        python = "" if configured else preferences.default_interpreter
    options = Options(
        targets=preferences.targets or None,
        select=preferences.select or None,
        ignore=preferences.ignore or None,
        # Even an interpreter from elsewhere can run the workspace's code, through an editable install.
        python=python if python and situation.trusted else None,
        # To open a file should leave nothing behind in its project.
        cache_dir=os.path.join(cache_folder(), "editor"),
    )
    _check_settings(options, cwd)
    return options


def _check_settings(options: Options, cwd: str) -> None:
    """One at a time, so that the error can name the setting. The user would look for it in the project's files."""
    settings = {
        "targets": Options(targets=options.targets),
        "select": Options(select=options.select),
        "ignore": Options(ignore=options.ignore),
        "interpreter": Options(python=options.python),
    }
    for name, alone in settings.items():
        try:
            Resolver(alone, cwd, isolated=True).config(cwd)
        except ConfigError as error:
            raise ConfigError(f"The editor setting modellint.{name}: {error}") from None
