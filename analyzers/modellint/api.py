"""The Python API: what `check`, `report` and `shapes` print, as plain records. No framework is imported."""

import errno
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from modellint import findings
from modellint.checker import Checker, Outcome
from modellint.checker.verdicts import status
from modellint.cli.formats.readiness import listed_models
from modellint.cli.formats.shapes import sizes_of
from modellint.cli.places import Places
from modellint.config import ConfigError, Options

__all__ = ["Finding", "Model", "Place", "Shape", "Verdict", "check", "report", "shapes"]

_Path: TypeAlias = str | os.PathLike[str]
_Names: TypeAlias = str | Iterable[str]


@dataclass(frozen=True)
class Place:
    """Rows and columns count from 1. In a notebook they are those of `cell`, which counts from 1 too."""

    filename: str
    row: int
    column: int
    cell: int | None = None

    def __str__(self) -> str:
        return f"{self.filename}{f':cell {self.cell}' if self.cell else ''}:{self.row}:{self.column}"


@dataclass(frozen=True)
class Finding:
    code: str
    name: str
    severity: Literal["error", "warning", "info"]
    message: str
    targets: tuple[str, ...]
    silent: bool
    """The tool raises nothing, and its result is wrong."""
    place: Place
    related: tuple[tuple[Place, str], ...]
    """The cause first, then the call chain."""
    advice: str
    """What the fix does, or else what to do by hand."""
    fix: Literal["safe", "unsafe"] | None

    def __str__(self) -> str:
        return f"{self.place}: {self.severity} {self.code} {self.name} {self.message}"


@dataclass(frozen=True)
class Verdict:
    status: Literal["clear", "blocked", "silent", "unknown"]
    """`clear` means that all of the model was followed."""
    blockers: int
    silent: int
    fixable: int
    breaks: int
    unknown: tuple[str, ...]
    """What could not be followed."""


@dataclass(frozen=True)
class Model:
    name: str
    kind: Literal["class", "factory", "script", "deployment"]
    place: Place
    verdicts: dict[str, Verdict]
    """By target."""


@dataclass(frozen=True)
class Shape:
    name: str
    place: Place
    shape: tuple[int | str | None, ...] | None
    """A size is a number, an expression, or None. The whole is None when the rank is not known."""
    dtype: str | None


def check(
    *paths: _Path,
    targets: _Names = (),
    models: _Names = (),
    python: _Path | None = None,
    config: _Path | bool = True,
    cache: bool = True,
) -> list[Finding]:
    """The findings in these files and folders, by place, as `modellint check` has them.

    An empty list does not say that everything was followed: `report` does. Under the setting `fail-on-unknown`, each
    gap is a finding here, with the code `unknown`.
    """
    outcome, places = _run(paths, _options(targets, models, python), config, cache=cache)
    start = findings.Position(1, 1)
    gaps = [
        findings.Finding("unknown", "not-followed", "warning", gap.message, gap.targets, False, at, advice=gap.advice)
        for gap in (outcome.analysis.coverage.gaps if outcome.fails_on_gaps else ())
        for at in [gap.location or findings.Location(places.cwd, start, start)]
    ]
    return [
        Finding(
            one.code,
            one.name,
            one.severity,
            one.message,
            one.targets,
            one.silent,
            _place(one.location, places),
            tuple((_place(location, places), message) for location, message in one.related),
            one.fix.message if one.fix else one.advice,
            one.fix.applicability if one.fix else None,
        )
        for one in (*outcome.analysis.findings, *gaps)
    ]


def report(
    *paths: _Path,
    targets: _Names = (),
    models: _Names = (),
    python: _Path | None = None,
    config: _Path | bool = True,
    cache: bool = True,
) -> list[Model]:
    """How each model fares under each target, as `modellint report` has it."""
    options = _options(targets, models, python)
    outcome, places = _run(paths, options, config, cache=cache, verdicts=True, every_factory=True, use_baseline=False)
    _refuse_unread(outcome, places)
    return [
        Model(
            model.name,
            model.kind,
            _place(model.location, places),
            {
                one.target: Verdict(status(one), one.blockers, one.silent, one.fixable, one.breaks, one.unknown)
                for one in model.verdicts
            },
        )
        for model in listed_models(outcome)
    ]


def shapes(
    *paths: _Path, models: _Names = (), python: _Path | None = None, config: _Path | bool = True, cache: bool = True
) -> list[Shape]:
    """Each shape of each name that is assigned a tensor, by place, as `modellint shapes` has them."""
    options = _options("eager", models, python)
    outcome, places = _run(paths, options, config, cache=cache, shapes=True, every_factory=True, use_baseline=False)
    _refuse_unread(outcome, places)
    found = (
        Shape(one.name, _place(one.location, places), sizes_of(one.tensor), one.tensor.dtype)
        for one in outcome.analysis.shapes.names
        if not one.is_parameter
    )
    return list(dict.fromkeys(found))


def _options(targets: _Names, models: _Names, python: _Path | None) -> Options:
    chosen, roots = ((names,) if isinstance(names, str) else tuple(names) for names in (targets, models))
    return Options(targets=chosen or None, models=roots or None, python=os.fspath(python) if python else None)


def _run(paths: Iterable[_Path], options: Options, config: _Path | bool, **modes: Any) -> tuple[Outcome, Places]:
    named = [os.fspath(path) for path in paths] or ["."]
    for path in named:
        if not os.path.lexists(path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    file = None if isinstance(config, bool) else os.fspath(config)
    try:
        checker = Checker(options, isolated=config is False, config_file=file, **modes)
        outcome = checker.run(named)
    except ConfigError as error:
        raise ValueError(str(error)) from None
    for filename, message in outcome.analysis.failures:
        raise RuntimeError(f"Internal error of modellint in {filename}: {message}")
    for gap in outcome.analysis.coverage.gaps:
        if gap.kind == "name":
            raise ValueError(gap.message)
    return outcome, Places(checker)


def _refuse_unread(outcome: Outcome, places: Places) -> None:
    """A file that was not read has no models and no shapes, and must not pass for one that has none."""
    for problem in outcome.unread:
        raise ValueError(f"{_place(problem.location, places)}: {problem.message}")


def _place(location: findings.Location, places: Places) -> Place:
    place = places.of(location)
    return Place(place.filename, place.start.row, place.start.column, place.cell)
