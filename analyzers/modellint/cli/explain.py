"""`modellint explain`."""

import json
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any, BinaryIO

import click

from modellint import explain as explaining
from modellint.checker import Checker
from modellint.cli import CLEAN, FINDINGS, TROUBLE, terminal
from modellint.cli.formats import records, text
from modellint.cli.options import analysis_options, deliver, make_checker
from modellint.cli.places import Places
from modellint.cli.progress import ProgressBar

EXAMPLES = """\b
Examples:
  python export.py 2>&1 | modellint explain
  modellint explain job.log
"""


@click.command(short_help="Find the line behind a traceback.", epilog=EXAMPLES)
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--output-format", type=click.Choice(["full", "concise", "json"]), default="full", help="[default: full]")
@analysis_options
def explain(file: BinaryIO, output_format: str, **flags: Any) -> int:
    """Read a traceback from FILE or standard input, and show the line of this project to edit, why, and the fix.

    Nothing is run. Exits 0 when it found a line, 1 when it did not, and 2 on a usage or internal error.
    """
    if file.isatty():
        terminal.note(f"Paste the traceback, then press {'Ctrl-Z and Enter' if sys.platform == 'win32' else 'Ctrl-D'}.")
    data = file.read()

    @cache
    def checker_for(targets: tuple[str, ...]) -> Checker:
        chosen = flags | {"targets": flags["targets"] or targets or None, "select": ("ALL",), "ignore": ()}
        return make_checker(chosen, use_baseline=False, every_finding=True)

    with ProgressBar() as progress:
        found = explaining.explain(data.decode(json.detect_encoding(data), "replace"), checker_for, progress)
    if not found.error:
        raise click.UsageError("There is no traceback to read. Python writes it to standard error: add `2>&1`.")
    places = Places(checker_for(()))
    style = terminal.style_for(None if flags["output_file"] else sys.stdout, flags["color"])
    remarks = "".join(terminal.plain(line) + "\n" for line in _remarks(found))
    if output_format == "full":
        heading = style(terminal.plain(found.error), "strong") + "\n\n"
        deliver(heading + text.full(found.findings, places, style) + remarks, flags["output_file"])
    else:
        is_json = output_format == "json"
        output = records.render(found.findings, places) if is_json else text.concise(found.findings, places, style)
        deliver(output, flags["output_file"])
        terminal.write("" if found.findings else remarks, err=True)
    for filename, message in found.failures:
        terminal.error(f"Internal error in {places.path(filename)}: {message.strip().splitlines()[0]}")
    return TROUBLE if found.failures else CLEAN if found.findings else FINDINGS


def _remarks(found: explaining.Explanation) -> Iterator[str]:
    if found.findings:
        first = found.findings[0]
        if first.fix or first.name not in first.advice:
            yield f"`modellint rule {first.name}` tells more."
        if first.fix and first.fix.elsewhere:
            yield "`modellint check --fix --unsafe-fixes` takes this step, and the others that the model needs."
        elif first.fix:
            unsafe = " --unsafe-fixes" * (first.fix.applicability == "unsafe")
            target = f" --target {first.targets[0]}" * (first.severity != "error")
            yield f"`modellint check --select {first.code}{target} --fix{unsafe}` applies this rule's fixes."
        return
    if found.rules:
        yield "No line was found. The error is one of these rules', which `modellint rule NAME` explains:"
        yield from (f"  {page.code}  {page.name}  {page.summary}" for page in found.rules)
    else:
        yield "No line was found, and no rule matches this error."
    if found.note:
        yield found.note
