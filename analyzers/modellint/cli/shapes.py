"""`modellint shapes`."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from modellint.cli import CLEAN, TROUBLE, terminal
from modellint.cli.formats import shapes as formats
from modellint.cli.formats import text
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


@click.command(short_help="Show the shape and dtype of each tensor.")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--output-format", type=click.Choice(["text", "json"]), default="text", help="[default: text]")
@switch("--layers", help="Print a table for each model: its layers, their output shapes and parameter counts.")
@click.option("--depth", type=click.IntRange(min=0), metavar="N", help="With --layers, how deep to go [default: all].")
@analysis_options
def shapes(paths: Sequence[str], output_format: str, layers: bool, depth: int | None, **flags: Any) -> int:
    """Print the shape and dtype of each name that is assigned a tensor.

    Nothing is run. Exits 0 whatever the shapes are, and 2 on a usage or internal error.
    """
    if depth is not None and not layers:
        raise click.UsageError("--depth needs --layers.")
    flags |= {"targets": ("eager",), "exact": layers or flags["exact"]}
    checker = make_checker(flags, shapes=True, every_factory=True, use_baseline=False)
    with ProgressBar() as progress:
        outcome = checker.run(existing(paths), progress=progress)
    warn_of_gaps(outcome)
    places, found = Places(checker), outcome.analysis.shapes
    style = terminal.style_for(None if flags["output_file"] else sys.stdout, flags["color"])
    names = [named for named in found.names if not named.is_parameter]
    tables = [
        table._replace(rows=tuple(row for row in table.rows if depth is None or row.depth <= depth))
        for table in found.tables
    ]
    if output_format == "json":
        output = formats.tables_as_json(tables, places) if layers else formats.names_as_json(names, places)
    else:
        output = (
            formats.tables_as_text(tables, places, style) if layers else formats.as_text(found.names, places, style)
        )
        if not output and outcome.files:
            terminal.note("No model was found." if layers else "No name is seen to be given a tensor.")
    deliver(output, flags["output_file"])
    # After a size that cannot work the shapes are unknown, and a file that was not read has none.
    reasons = [found for found in outcome.analysis.findings if "eager" in found.targets] + outcome.unread
    terminal.write(text.concise(reasons, places, terminal.style_for(sys.stderr, flags["color"])), err=True)
    report_failures(outcome, places)
    return TROUBLE if outcome.analysis.failures else CLEAN
