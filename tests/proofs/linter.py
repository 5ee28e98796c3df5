"""Runs `modellint check` on labelled programs, many in one run, through the real command line."""

import contextlib
import itertools
import json
import sys
import sysconfig
import venv
from pathlib import Path

from click.testing import CliRunner

from modellint.cli.app import run

WIDEST_SPAN = 8  # A finding that underlines more lines than this points only at its first.


class Linter:
    def __init__(self, scratch):
        self._scratch = scratch.resolve()
        self._numbers = itertools.count()
        self._environments = {}

    def findings(self, cases, target):
        """The errors and warnings of each case. With no target, modellint infers them."""
        return {case: findings for case, (findings, _) in self._check(cases, target).items()}

    def fixed(self, cases, target, *, unsafe):
        """Each case after `--fix`."""
        flags = ["--fix", "--unsafe-fixes"] if unsafe else ["--fix"]
        return {case: after for case, (_, after) in self._check(cases, target, *flags).items()}

    def _check(self, cases, target, *flags):
        results = {}
        for needs in {case.needs for case in cases}:
            root = self._scratch / f"run{next(self._numbers)}"
            group = [case for case in cases if case.needs == needs]
            folders = {case: case.write(root / f"case{index}") for index, case in enumerate(group)}
            options = ["--python", self._environment(needs), *(["--target", target] if target else []), *flags]
            findings = _check(root, *options, *folders.values())
            for case, folder in folders.items():
                results[case] = [f for f in findings if Path(f["filename"]).parent == folder], case.reread(folder)
        return results

    def _environment(self, needs):
        """A virtual environment that holds only the metadata of each `name==version`."""
        if needs not in self._environments:
            folder = self._environments[needs] = self._scratch / f"environment{next(self._numbers)}"
            venv.create(folder, symlinks=True)
            site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
            for name, _, version in (need.partition("==") for need in needs if "==" in need):
                info = site / f"{name}-{version}.dist-info"
                info.mkdir()
                (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        return self._environments[needs]


def points_at(finding, lines):
    """Whether a finding, or one of its first three related locations, covers one of the (file name, row) pairs."""
    for place in (finding, *finding["related"][:3]):
        first, last = place["location"]["row"], place["end_location"]["row"]
        rows = range(first, last + 1) if last - first < WIDEST_SPAN else [first]
        if any((Path(place["filename"]).name, row) in lines for row in rows):
            return True
    return False


def listing(findings):
    lines = [
        f"{Path(f['filename']).name}:{f['location']['row']} {f['code']} {f['targets']} {f['message']}" for f in findings
    ]
    return "\n".join(lines) or "no errors or warnings"


def _check(root, *arguments):
    command = ["check", "--isolated", "--no-cache", "--jobs", "1", "--output-format", "json", *arguments]
    status, output, errors = modellint(*command, cwd=root)
    assert status in (0, 1), errors[-3000:]
    return [finding for finding in json.loads(output) if finding["severity"] != "info"]


def modellint(*arguments, cwd):
    """Run the command line in this process. Returns its exit status, standard output and standard error."""
    with contextlib.chdir(cwd), CliRunner().isolation(env={"MODELLINT_DEBUG": "1"}) as (output, errors, _):
        status = run(list(map(str, arguments)))
        sys.stdout.flush()
        sys.stderr.flush()
        return status, output.getvalue().decode(), errors.getvalue().decode()
