"""`modellint check`."""

from collections.abc import Sequence
from typing import Any

import click

from modellint.cli.options import analysis_options, switch, words
from modellint.cli.run import CheckRun
from modellint.config.options import SEVERITIES

FORMATS = ("full", "concise", "json", "github", "sarif")
_CONFLICTS = (
    ("write_baseline", "fix"),
    ("write_baseline", "diff"),
    ("write_baseline", "no_baseline"),
    ("write_baseline", "add_ignore"),
    ("baseline", "no_baseline"),
    ("add_ignore", "fix"),
    ("statistics", "diff"),
    ("only_complete", "add_ignore"),
)


@click.command(short_help="Find the lines that break a downstream tool.")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@switch("--fix", help="Apply the safe fixes: same outputs, checkpoint keys and signatures.")
@switch("--unsafe-fixes", help="Let --fix and --diff use the other fixes too.")
@switch("--only-complete", help="Let --fix and --diff use only the fixes that leave a model with no fault.")
@switch("--diff", help="Print the fixes as a patch and write nothing. Exits 1 if there are any.")
@words("--select", metavar="RULE", help="Report only these rules: names, codes, or prefixes such as ML3.")
@words("--extend-select", metavar="RULE", help="Report these rules too.")
@words("--ignore", metavar="RULE", help="Do not report these rules.")
@words("--per-file-ignores", metavar="GLOB:RULE", help="Do not report a rule in these files.")
@click.option("--min-severity", type=click.Choice(SEVERITIES), default="info", help="Leave out milder findings.")
@click.option(
    "--output-format",
    type=click.Choice(FORMATS),
    default="full",
    envvar="MODELLINT_OUTPUT_FORMAT",
    help="[default: full]",
)
@switch("--statistics", help="Count the findings of each rule in place of listing them.")
@switch("--no-group", help="Tell each finding in full, however many there are.")
@switch("-q", "--quiet", help="Print findings only: no summary and no progress bar.")
@click.option("--baseline", metavar="FILE", help="Report only the findings that this file does not hold.")
@switch("--write-baseline", help="Accept today's errors and warnings into the baseline.")
@switch("--no-baseline", help="Ignore the configured baseline.")
@switch("--add-ignore", help="Put a suppression comment on each error and warning.")
@click.option("--stdin-filename", metavar="PATH", help="Check standard input as if it were this file.")
@click.option(
    "--fail-on-unknown/--no-fail-on-unknown", default=None, help="Exit 1 when a model could not be followed fully."
)
@switch("-e", "--exit-zero", help="Exit 0 even when there are findings.")
@switch("--exit-non-zero-on-fix", help="Exit 1 when a file was fixed, even if nothing remains.")
@switch("--show-files", help="List the files that would be checked, and stop.")
@analysis_options
def check(paths: Sequence[str], **flags: Any) -> int:
    """Check Python files, notebooks and folders (by default the current one) without running them.

    Exits 0 when clean, 1 on errors or warnings, and 2 on a usage or internal error.
    """
    for one, other in _CONFLICTS:
        if flags[one] and flags[other]:
            raise click.UsageError(f"--{one} cannot be combined with --{other}.".replace("_", "-"))
    if flags["only_complete"] and not (flags["fix"] or flags["diff"]):
        raise click.UsageError("--only-complete needs --fix or --diff.")
    if flags["only_complete"] and (flags["stdin_filename"] or "-" in paths):
        raise click.UsageError("--only-complete cannot be used with standard input.")
    if flags["statistics"] and flags["output_format"] in ("github", "sarif"):
        raise click.UsageError(f"--statistics has no {flags['output_format']} format.")
    flags["per_file_ignores"] = _by_glob(flags["per_file_ignores"] or ())
    return CheckRun(paths, flags).execute()


def _by_glob(pairs: Sequence[str]) -> dict[str, tuple[str, ...]]:
    rules: dict[str, tuple[str, ...]] = {}
    for pair in pairs:
        glob, _, rule = pair.rpartition(":")
        if not glob:
            raise click.UsageError(f"--per-file-ignores takes GLOB:RULE, such as `tests/*:ML3`, not `{pair}`.")
        rules[glob] = (*rules.get(glob, ()), rule)
    return rules
