import json
from pathlib import Path

import pytest

from modellint.targets import TARGETS
from modellint_server.analysis.bindings import uses

NET = """\
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 64, 2, stride=2)

    def forward(self, images):
        x = self.stem(images)
        _ = "😀"; x = x.mean((2, 3))
        y = x + 1
        y = mystery(y)
        return x, y
"""
SCRIPT = "import torch\nfrom model import Net\n\nNet()(torch.ones(2, 3, 8, 8))\n"


def hints(editor, uri, first=0, last=99):
    span = {"start": {"line": first, "character": 0}, "end": {"line": last, "character": 0}}
    found = editor.request("textDocument/inlayHint", {"textDocument": {"uri": uri}, "range": span})
    return {(hint["position"]["line"], hint["position"]["character"]): hint["label"] for hint in found}


def hovered(editor, uri, line, character):
    found = editor.hover(uri, {"line": line, "character": character})
    return found and found["contents"]["value"].strip()


def test_hints_follow_the_names_and_can_be_switched_off(editor, write):
    uri = editor.open(write("model.py", NET))
    assert hints(editor, uri, 8, 10) == {(8, 9): "[batch, 64, height // 2, width // 2]", (9, 19): "[batch, 64]"}
    editor.configure(inlayHints=False, codeLens=False)
    editor.receive("workspace/inlayHint/refresh")
    assert hints(editor, uri) == {}
    assert hovered(editor, uri, 12, 15).startswith("x: [batch, 64]")


def test_shapes_come_from_the_unsaved_script_that_calls_the_model(editor, write):
    uri, script = editor.open(write("model.py", NET)), editor.open(write("run.py", SCRIPT))
    assert hints(editor, uri)[7, 28] == "[2, 3, 8, 8]"
    editor.change(script, SCRIPT + "Net()(torch.ones(5, 3, 8, 8))\n")
    editor.receive("workspace/inlayHint/refresh")
    assert hints(editor, uri)[9, 19] == "[2, 64] | [5, 64]"


def test_hover_on_a_use_gives_the_shape_at_that_point(editor, write):
    write("run.py", SCRIPT)
    uri = editor.open(write("model.py", NET))
    assert hovered(editor, uri, 9, 18) == "x: [2, 64] float32"
    assert hovered(editor, uri, 9, 22) == "x: [2, 64, 4, 4] float32"
    assert hovered(editor, uri, 11, 20) == "y: [2, 64] float32"
    assert hovered(editor, uri, 12, 18) is None


@pytest.mark.parametrize(
    ("code", "rows"),
    [
        ("x = 1\nif c:\n    x = 2\nx", {1, 3}),
        ("x = 1\nif c:\n    x = 2\nelse:\n    x", {1}),
        ("x = 1\nif c:\n    x = 2\n    raise E\nx", {1}),
        ("x = 1\nfor _ in c:\n    x\n    x = 2", {1, 4}),
        ("x = 1\n[0 for x in c]\nx", {1}),
        ("x = 1\ndef f(x):\n    x", {2}),
        ("x = 1\ndef f():\n    x", set()),
        ("x = 1\nx +", set()),
    ],
)
def test_bindings_of_a_use(code, rows):
    assert {place.row for name, _, bindings in uses(code) if name == "x" for place in bindings} == rows


def test_the_extension_offers_every_target():
    manifest = json.loads((Path(__file__).parents[2] / "vscode-client" / "package.json").read_text("utf-8"))
    assert manifest["contributes"]["configuration"]["properties"]["modellint.targets"]["items"]["enum"] == [*TARGETS]
