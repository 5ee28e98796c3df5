"""The flags that `check` and `report` share, and the checker that they describe."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import click

from modellint.checker import Checker, Outcome
from modellint.cli import terminal
from modellint.cli.places import Places
from modellint.config import Options
from modellint.findings import GapKind
from modellint.targets import TARGETS

Command = TypeVar("Command", bound=Callable[..., Any])


def words(name: str, *names: str, metavar: str, help: str) -> Callable[[Command], Command]:
    """An option that may be repeated or hold a comma-separated list. It is None when absent."""
    return click.option(name, *names, metavar=metavar, help=help, multiple=True, callback=_split)


def _split(context: click.Context, option: click.Parameter, values: Sequence[str]) -> tuple[str, ...] | None:
    # A comma in braces belongs to a glob.
    found = tuple(word.strip() for value in values for word in re.split(r",(?![^{]*\})", value) if word.strip())
    if values and not found:
        raise click.BadParameter("It is empty.")
    return found or None


def switch(*names: str, help: str) -> Callable[[Command], Command]:
    return click.option(*names, is_flag=True, help=help)


def analysis_options(command: Command) -> Command:
    options = (
        words("--target", "targets", metavar="TARGET", help=f"Check this on every model: {', '.join(TARGETS)}."),
        words("--model", "models", metavar="GLOB", help="Make these classes the roots. Plain or dotted names."),
        click.option("--exact/--no-exact", default=None, help="Take no shortcut in large models. Much slower."),
        words("--deployment", "only", metavar="NAME", help="Check only this declared deployment."),
        click.option("--python", metavar="PATH", help="The interpreter or virtual environment that imports come from."),
        click.option("--config", "config_file", metavar="FILE", help="Use this configuration file for every path."),
        switch("--isolated", help="Ignore all configuration files."),
        words("--exclude", metavar="GLOB", help="Skip these paths, in place of the configured ones."),
        words("--extend-exclude", metavar="GLOB", help="Skip these paths too."),
        click.option("--force-exclude/--no-force-exclude", default=None, help="Skip excluded paths even when named."),
        click.option(
            "--respect-gitignore/--no-respect-gitignore", default=None, help="Skip what git ignores [default]."
        ),
        click.option("-n", "--no-cache", is_flag=True, envvar="MODELLINT_NO_CACHE", help="Read and write no cache."),
        click.option("--cache-dir", metavar="PATH", envvar="MODELLINT_CACHE_DIR", help="Where to keep the cache."),
        click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Processes [default: one a core]."),
        click.option("-o", "--output-file", metavar="FILE", help="Write the output to this file."),
        click.option("--color", type=click.Choice(["auto", "always", "never"]), default="auto", help="When to colour."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def make_checker(flags: Mapping[str, Any], **extra: Any) -> Checker:
    if flags["isolated"] and flags["config_file"]:
        raise click.UsageError("--isolated and --config contradict each other.")
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        raise click.UsageError("The working directory no longer exists.") from None
    return Checker(
        Options(**{field: flags[field] for field in Options._fields if field in flags}),
        cwd=cwd,
        isolated=flags["isolated"],
        config_file=flags["config_file"],
        cache=not flags["no_cache"],
        jobs=flags["jobs"] or _cores(),
        **extra,
    )


def _cores() -> int:
    """Each worker holds its own trees, so more than a few cost more memory than they save time."""
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)


def existing(paths: Sequence[str]) -> Sequence[str]:
    for path in paths:
        if not os.path.lexists(path):
            raise click.UsageError(f"The path `{path}` does not exist.")
    return paths or ["."]


def deliver(output: str | bytes, output_file: str | None, *, err: bool = False) -> None:
    if output_file is None:
        terminal.write(output, err=err)
        return
    data = output if isinstance(output, bytes) else output.encode("utf-8", "backslashreplace")
    try:
        os.makedirs(os.path.dirname(os.path.abspath(output_file)), exist_ok=True)
        with open(output_file, "wb") as file:
            file.write(data)
    except OSError as error:
        raise terminal.OutputError(f"Cannot write {output_file}: {error.strerror}.") from None


def warn_of_gaps(outcome: Outcome, kinds: Sequence[GapKind] = ("name",)) -> None:
    """Say when a run had nothing to look at, so that it does not pass for clean."""
    if not outcome.files:
        terminal.warning("No Python files or notebooks were found, or all of them are excluded.")
    for gap in outcome.analysis.coverage.gaps:
        if gap.kind in kinds:
            terminal.warning(f"{gap.message} {gap.advice}")


def report_failures(outcome: Outcome, places: Places) -> None:
    for filename, message in outcome.analysis.failures:
        first, *rest = message.strip().split("\n")
        terminal.error(f"Internal error in {places.path(filename)}: {first}")
        terminal.write("".join(f"  {terminal.plain(line)}\n" for line in rest), err=True)
    if outcome.analysis.failures:
        terminal.note("This is a bug in modellint. The other files were checked.")
