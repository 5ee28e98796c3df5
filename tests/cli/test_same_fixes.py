"""Whatever the rule, the way a file is saved changes neither its findings nor its fixes."""

import ast
import json
import os
import random
from collections import Counter

from modellint.checker.notebook_file import read_cells
from modellint.syntax import Source
from tests.cli.workspace import ROOT, Workspace, notebook

SAMPLE = int(os.environ.get("MODELLINT_TEST_CASES", "30"))
TARGETS = "fx,script,trace,export,compile,pickle,deepcopy,to-static,tinynn"


def as_windows(text: str) -> str:
    return "\ufeff" + text.replace("\n", "\r\n")


def as_notebook(text: str) -> str:
    """A cell for each top-level statement."""
    return notebook("# Title", *(piece.text.strip("\n") for piece in Source("", text).pieces), "!ls")


def test_a_seeded_sample_of_the_labelled_cases(project: Workspace) -> None:
    broken = [path for path in sorted(ROOT.glob("tests/cases/*/*.py")) if "# breaks:" in path.read_text("utf-8")]
    cases = random.Random(0).sample(broken, min(SAMPLE, len(broken)))
    texts = {f"{path.parent.name}_{path.stem}": path.read_text("utf-8") for path in cases}
    for name, text in texts.items():
        project.write(f"plain/{name}.py", text)
        project.write(f"windows/{name}.py", as_windows(text))
        project.write(f"notebook/{name}.ipynb", as_notebook(text))

    found: dict[str, Counter[tuple[str, str]]] = {"plain": Counter(), "windows": Counter(), "notebook": Counter()}
    for path, _, rule in project.flagged("--target", TARGETS):
        found[os.path.dirname(path)][os.path.basename(path).partition(".")[0], rule] += 1
    assert found["plain"] == found["windows"] == found["notebook"]

    result = project.run("check", "--target", TARGETS, "--fix", "--unsafe-fixes", "--output-format", "json")
    assert result.err == ""
    assert [finding for finding in json.loads(result.out) if finding["fix"]] == []
    fixed = {name: project.read(f"plain/{name}.py") for name in texts}
    assert fixed != texts
    for name, text in fixed.items():
        assert project.read(f"windows/{name}.py") == as_windows(text), name
        cells = read_cells(project.read(f"notebook/{name}.ipynb"))
        statements = [ast.dump(statement) for cell in cells for statement in ast.parse(cell.replace("!ls", "")).body]
        assert statements == list(map(ast.dump, ast.parse(text).body)), name
