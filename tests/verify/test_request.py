import ast
import sys
from pathlib import Path

import pytest

import modellint.verify.runner
from modellint.verify.request import Input, VerifyError, find_python, parse_arguments, parse_entry, parse_input

RUNNER_FILES = sorted(Path(modellint.verify.runner.__file__).parent.glob("*.py"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2x3x8x8", Input("", (2, 3, 8, 8), "float32", 2)),
        ("2, 3", Input("", (2, 3), "float32", 2)),
        ("2x16:int64:1000", Input("", (2, 16), "int64", 1000)),
        ("x=2x16:bool", Input("x", (2, 16), "bool", 2)),
        (":float64", Input("", (), "float64", 2)),
    ],
)
def test_input(text, expected):
    assert parse_input(text) == expected


@pytest.mark.parametrize("text", ["", "2xx3", "2x", "-1x3", "big", "2x3:float", "2x3:float32:9", "2:int64:0"])
def test_bad_input_is_quoted(text):
    with pytest.raises(VerifyError, match=repr(text)):
        parse_input(text)


def test_arguments_are_literals_or_strings():
    given = ["8", "act=relu", "sizes=1,2", "name='7'", "bias=None", "path=a/b.pt", "note=1 # one", "lr=1e-3"]
    named = {"act": "relu", "sizes": (1, 2), "name": "7", "bias": None, "path": "a/b.pt", "note": 1, "lr": 0.001}
    assert ast.literal_eval(parse_arguments(given)) == ([8], named)


@pytest.mark.parametrize(
    ("given", "message"),
    [(["act=nn.ReLU()"], "write a function"), (["bias=false"], "False"), (["a=1", "a=2"], "given twice")],
)
def test_bad_arguments(given, message):
    with pytest.raises(VerifyError, match=message):
        parse_arguments(given)


@pytest.mark.parametrize(
    ("files", "module", "root"),
    [
        ({"models/net.py": ""}, "net", "models"),
        ({"src/app/__init__.py": "", "src/app/net.py": ""}, "app.net", "src"),
        ({"models/net.py": "from .blocks import Block\n"}, "models.net", ""),
        ({"app/__init__.py": ""}, "app", ""),
    ],
)
def test_file_is_imported_under_its_own_name(tmp_path, files, module, root):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    entry = parse_entry(f"{name}:Net", str(tmp_path))
    assert (entry.module, entry.search_path[0]) == (module, str(tmp_path / root))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model", "names no model"),
        ("model.py:Net()", "names no model"),
        ("gone.py:Net", "no file gone.py"),
        ("train.ipynb:Net", "notebook"),
    ],
)
def test_bad_entry(tmp_path, text, message):
    with pytest.raises(VerifyError, match=message):
        parse_entry(text, str(tmp_path))


def test_interpreter_choice(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    assert find_python(None, str(tmp_path)) == sys.executable
    python = tmp_path / ".venv" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.touch()
    (tmp_path / ".venv/lib/python3.11/site-packages").mkdir(parents=True)
    assert find_python(None, str(tmp_path)) == find_python(str(tmp_path / ".venv"), "") == str(python)
    with pytest.raises(VerifyError, match="neither an interpreter"):
        find_python(str(tmp_path), "")


@pytest.mark.parametrize("path", RUNNER_FILES, ids=lambda path: path.name)
def test_runner_needs_only_the_standard_library_of_python_3_9(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"), feature_version=(3, 9))):
        if isinstance(node, ast.Import):
            assert {alias.name.partition(".")[0] for alias in node.names} <= sys.stdlib_module_names
        elif isinstance(node, ast.ImportFrom) and not node.level:
            assert node.module.partition(".")[0] in sys.stdlib_module_names
