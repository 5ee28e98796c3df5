"""Jupyter notebooks."""

import ast
import json

import pytest

from modellint.checker import Notebook
from modellint.checker.magics import mask
from modellint.checker.notebook_file import read_cells, write_cells
from modellint.findings import Edit, Position
from tests.cli.workspace import BRANCHING, LAMBDA, MODEL, Workspace, notebook

IMPORTS, CLASS = (part.strip() for part in MODEL.split("\n\n\n"))
CELLS = (
    "# 标题",
    f"%matplotlib inline\n!pip install torch\n{IMPORTS}",
    "%%bash\necho 'it (",
    CLASS,
    "net = Net()\nnet?",
)


def test_findings_are_by_cell(project: Workspace) -> None:
    project.write("n.ipynb", notebook(*CELLS))
    [finding] = project.findings()
    assert (finding["cell"], finding["location"]) == (4, {"row": 5, "column": 21})
    assert [(edit["cell"], edit["location"]["row"]) for edit in finding["fix"]["edits"]] == [(4, 5)]
    out = project.run("check").out
    assert out.startswith("n.ipynb:cell 4:5:21: warning ML301")
    assert f"5 |         self.skip = {LAMBDA}" in out
    assert "--- n.ipynb:cell 4\n" in project.run("check", "--diff").out
    assert project.findings("--stdin-filename", "NEW.IPYNB", stdin=notebook(*CELLS).encode())[0]["cell"] == 4


def test_pasted_cells_are_read_as_ipython_reads_them(project: Workspace) -> None:
    indented = "".join("  " + line for line in CLASS.splitlines(keepends=True))
    document = json.loads(notebook(IMPORTS, indented, "    net = Net()", ">>> if net:\n...     net"))
    document["cells"].append({"cell_type": "sql", "source": "select ("})
    project.write("n.ipynb", json.dumps(document))
    [finding] = project.findings()
    assert (finding["code"], finding["cell"], finding["location"]) == ("ML301", 2, {"row": 5, "column": 23})
    project.run("check", "--fix")
    assert read_cells(project.read("n.ipynb"))[1] == indented.replace(LAMBDA, "nn.Identity()")
    assert Notebook([indented]).cell_edits([Edit("x = 1\n", Position(3, 1), Position(3, 1))]) is None


def test_a_fix_keeps_every_other_byte(project: Workspace) -> None:
    text = notebook(*CELLS, widgets={"scale": 0.5})
    layouts = {
        "jupyter": text.replace("0.5", "5.0e-1"),
        "windows": "\ufeff" + text.replace("\n", "\r\n"),
        "compact": json.dumps(json.loads(text), separators=(",", ":")),
    }
    for name, content in layouts.items():
        project.write(f"{name}.ipynb", content)
    assert project.run("check", "--fix").status == 0
    for name, content in layouts.items():
        assert project.read(f"{name}.ipynb") == content.replace(LAMBDA, "nn.Identity()"), name


def test_a_notebook_is_evidence_for_other_files(project: Workspace) -> None:
    project.write("gate.py", BRANCHING)
    cells = ("import torch.fx\nfrom gate import Gate", "gate = Gate()", "%time traced = torch.fx.symbolic_trace(gate)")
    project.write("n.ipynb", notebook(*cells))
    [finding] = project.findings("gate.py")
    [call] = [other for other in finding["related"] if other["filename"].endswith("n.ipynb")][-1:]
    assert (call["cell"], call["location"]["row"]) == (3, 1)
    assert "n.ipynb:cell 3:1" in finding["trail"]


def test_suppressions_and_other_kernels(project: Workspace) -> None:
    project.write("n.ipynb", notebook(*CELLS))
    project.write("r.ipynb", notebook("x <- c(1,", language_info={"name": "R"}))
    project.write("empty.ipynb", notebook())
    assert project.run("check", "--add-ignore").status == 0
    assert project.read("n.ipynb") == notebook(*CELLS).replace(LAMBDA, LAMBDA + "  # modellint: ignore[stored-lambda]")
    assert project.findings() == []


def test_broken_notebooks_name_the_cause(project: Workspace) -> None:
    causes = {
        "not valid JSON": notebook(*CELLS)[:200].encode(),
        "empty": b"",
        "merge conflict": b"{\n<<<<<<< HEAD\n",
        "no list of cells": b"[]",
        "nbformat 3": b'{"worksheets": []}',
        "cell 1 is not text": b'{"cells": [{"cell_type": "code", "source": 1}]}',
        "type of cell 1": b'{"cells": [{"cell_type": "Code", "source": ""}]}',
        "not UTF-8": notebook(*CELLS).encode("gbk"),
        "nested too deeply": b"[" * 100_000,
    }
    for number, data in enumerate(causes.values()):
        project.write(f"{number}.ipynb", data)
    project.write("model.py", MODEL)
    *broken, last = project.findings()
    assert last["code"] == "ML301"
    for cause, finding in zip(causes, broken, strict=True):
        assert finding["name"] == "broken-notebook"
        assert cause in finding["message"]


@pytest.mark.parametrize(
    ("cell", "masked"),
    [
        ("if x:\n    !ls 'a\n    %cd ..\ny", "if x:\n    pass\n    pass\ny"),
        ("!pip install a \\\n  b\nx", "pass\n\nx"),
        ("a, b = !ls\nc = %timeit -o f()", "a, b = get_ipython()\nc = get_ipython()"),
        ("# note\n  if x:\n      !ls\n", "# note\nif x:\n    pass\n"),
        ("In [1]: if x:\n   ...:     y", "if x:\n    y"),
        ("  # note\nif x:\n  ...", None),
        ("%%time\nx = 1", "pass\nx = 1"),
        ("\n%%writefile a.py\nx = 1", "\n\n"),
        ("%time x = f(\n 1)", "0;    x = f(\n 1)"),
        ("nn.Linear??\n?len\npip install -q x\ncd ../data", "pass\npass\npass\npass"),
        ("x = (1\n% 2\n!= 3)\ns = '''\n%not magic\n'''\nls = 1\nrun in runs  # what?", None),
    ],
)
def test_magics_are_masked(cell: str, masked: str | None) -> None:
    assert mask(cell) == (cell if masked is None else masked)
    ast.parse(mask(cell))


@pytest.mark.parametrize(
    ("start", "end", "content", "cells"),
    [
        ((1, 1), (1, 1), "import b\n", ["", "import b\nimport a", "%%time\nx", "y"]),
        ((3, 1), (3, 1), "import b\n", ["", "import a\nimport b", "%%time\nx", "y"]),
        ((5, 1), (5, 1), "def f(): ...\n\n", ["", "import a", "%%time\nx", "def f(): ...\n\ny"]),
        ((5, 1), (5, 1), "\n    def method(): ...\n", ["", "import a", "%%time\nx\n\n    def method(): ...", "y"]),
        ((6, 1), (6, 1), "z\n", ["", "import a", "%%time\nx", "y\nz"]),
        ((4, 1), (5, 1), "w\n", ["", "import a", "%%time\nw", "y"]),
        ((3, 1), (3, 5), "", None),
        ((4, 1), (5, 2), "", None),
    ],
)
def test_edits_land_in_a_cell_that_can_take_them(start: tuple, end: tuple, content: str, cells: list | None) -> None:
    before = ["", "import a", "%%time\nx", "y"]
    edited = Notebook(before).edited([Edit(content, Position(*start), Position(*end))])
    assert (edited and list(edited.cells)) == cells
    if cells:
        saved = write_cells(notebook("# Title", *before[1:]), before, cells)
        assert saved == notebook("# Title", *cells[1:])
        assert read_cells(saved) == cells
