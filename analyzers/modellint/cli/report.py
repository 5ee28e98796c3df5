"""`modellint report`."""

import shutil
import sys
from collections.abc import Sequence
from typing import Any

import click

from modellint.cli import CLEAN, TROUBLE, terminal
from modellint.cli.formats import readiness, text
from modellint.cli.options import (
    analysis_options,
    deliver,
    existing,
    make_checker,
    report_failures,
    switch,
    warn_of_gaps,
)
from modellint.cli.places import Places
from modellint.cli.progress import ProgressBar


@click.command(short_help="Show how ready each model is for each target.")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option(
    "--output-format", type=click.Choice(["text", "markdown", "json"]), default="text", help="[default: text]"
)
@switch("--all", "everything", help="Include the modules that are only used inside other models.")
@analysis_options
def report(paths: Sequence[str], everything: bool, output_format: str, **flags: Any) -> int:
    """Print a table of models by target: clear, how many blockers and silent faults, or unknown.

    Nothing is run. Exits 0 whatever the verdicts are, and 2 on a usage or internal error.
    """
    checker = make_checker(flags, verdicts=True, every_factory=True, use_baseline=False)
    with ProgressBar() as progress:
        outcome = checker.run(existing(paths), progress=progress)
    shown = readiness.listed_models(outcome, everything=everything)
    places = Places(checker)
    table = readiness.Readiness(shown, len(outcome.analysis.models) - len(shown), places)
    if output_format == "json":
        output = table.as_json()
    elif output_format == "markdown":
        output = table.as_markdown()
    else:
        stream = None if flags["output_file"] else sys.stdout
        width = shutil.get_terminal_size().columns if terminal.is_interactive(stream) else None
        output = table.as_text(terminal.style_for(stream, flags["color"]), width)
    deliver(output, flags["output_file"])
    warn_of_gaps(outcome, ("name", "import"))
    terminal.write(text.concise(outcome.unread, places, terminal.style_for(sys.stderr, flags["color"])), err=True)
    report_failures(outcome, places)
    return TROUBLE if outcome.analysis.failures else CLEAN
