"""Line by line, modellint finds the breaks that Dynamo really makes, with and without `fullgraph=True`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.proofs.linter import modellint
from tests.tools.dynamo.bodies import read

HERE = Path(__file__).parent
BODIES = read(HERE / "bodies.txt")
COMPILED = BODIES if os.environ.get("MODELLINT_EVERY_TARGET") else BODIES[::5]


def each(bodies):
    return pytest.mark.parametrize("body", bodies, ids=lambda body: body.name)


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """The rows of each program's findings, without the breaks that an earlier one hides."""
    folder, rows = tmp_path_factory.mktemp("bodies"), {}
    names = {}
    for body in BODIES:
        for fullgraph in (False, True):
            names[name := f"program{len(names)}.py"] = body.program(fullgraph)
            (folder / name).write_text(names[name], "utf-8")
    options = ("--isolated", "--no-cache", "--jobs", "1", "--target", "compile", "--output-format", "json")
    status, output, errors = modellint("check", *options, cwd=folder)
    assert status == 1, errors
    for finding in json.loads(output):
        if "will break" not in finding["message"]:
            rows.setdefault(names[Path(finding["filename"]).name], set()).add(finding["location"]["row"])
    return rows


@pytest.fixture(scope="module")
def real():
    programs = [body.program(fullgraph) for body in COMPILED for fullgraph in (False, True)]
    command = [sys.executable, HERE / "real.py"]
    run = subprocess.run(command, input=json.dumps(programs), capture_output=True, text=True, check=True)
    return dict(zip(programs, json.loads(run.stdout)))


@each(BODIES)
def test_lint(body, reported):
    assert sorted(reported.get(body.program(False), ())) == body.rows(False)
    stops = reported.get(body.program(True), set())
    assert bool(stops) == bool(body.rows(True))
    assert stops >= set(body.rows(True))


@each(COMPILED)
def test_real(body, real):
    for fullgraph in (False, True):
        found = real[body.program(fullgraph)]
        assert [row for row, _ in found] == body.rows(fullgraph), found


def test_generated_table_is_current():
    script = HERE.parents[2] / "scripts" / "generate-dynamo-table"
    run = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
