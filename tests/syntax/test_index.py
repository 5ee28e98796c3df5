"""The index answers from trees: comments, strings, local names and formatting change nothing."""

import ast

import pytest

from modellint.syntax import Source
from modellint.syntax.nodes import uses

TEXT = '''\
import torch.nn.functional as F, os.path
from .blocks import Block as B
__all__ = ["Net"]
__all__ += ("build",)

@ MODELS . register(
    "net")
class Net(nn.Module):
    """Calls helper() and @fake."""
    @torch.jit.export
    def forward(self, x: Tensor, scale=DEFAULT) -> Out:
        from extra import tool
        act = F.relu  # helper(x)
        if isinstance(x, (Packed, rnn.Other)):
            return [act(y) for y in tool(x, mode="helper")]
        return f"{self.head[0].pad(LIMIT)}"

def build():
    global COUNT
    COUNT = helper (
    )
    return lambda Net: Net
'''


def test_references():
    found = Source("a.py", TEXT).bindings["Net"][0].references
    assert found.globals == {
        **dict.fromkeys(["nn.Module", "torch.jit.export", "DEFAULT", "F.relu", "LIMIT"], False),
        **dict.fromkeys(["MODELS.register", "isinstance", "tool"], True),
    }
    assert {"Tensor", "Out", "Packed", "rnn.Other"} <= found.types.keys()
    assert set(found.callees) == {"register", "isinstance", "act", "tool", "pad"}
    assert (list(found.keywords), list(found.strings)) == (["mode"], ["net", "helper"])
    assert {"head", "relu"} <= found.attributes.keys()
    assert [node.module for node in found.imports] == ["extra"]
    assert ast.ListComp in found.kinds and ast.Lambda not in found.kinds
    assert Source("a.py", TEXT).pieces[-1].references.globals == {"COUNT": False, "helper": True}


def test_questions_about_a_file():
    index = Source("a.py", TEXT).index
    assert [piece.name for piece in index.definitions] == ["Net", "forward", "build"]
    assert [piece.decorators for piece in index.decorated()] == [["MODELS.register"], ["torch.jit.export"]]
    assert [piece.name for piece in index.decorated("jit.export")] == ["forward"]
    assert index.decorated("fake") == index.decorated("port") == []
    assert (
        [piece.name for piece in index.users("helper")]
        == [piece.name for piece in index.callers("helper")]
        == ["build"]
    )
    assert [piece.name for piece in index.users("self.head") + index.callers("pad")] == ["Net", "Net"]
    assert [index.origin(chain) for chain in ("F.pad", "B", "os.sep", "Net")] == [
        "torch.nn.functional.pad",
        ".blocks.Block",
        "os.sep",
        "",
    ]
    assert index.exports == {"Net", "build"}


@pytest.mark.parametrize(
    "text", ["x = 1", "__all__ = [name]", "__all__ = []\ndef f(x): __all__.append(x)", "from m import __all__"]
)
def test_exports_that_are_not_written_out(text):
    assert Source("a.py", text).index.exports is None


@pytest.mark.parametrize(
    ("name", "is_used"),
    [("x", True), ("self.w", True), (".w", True), ("w", False), ("x.w", False), ("k", False), ("text", False)],
)
def test_uses(name, is_used):
    assert uses(Source("a.py", "y = f(self . w, 'text', k=x)  # w\n").pieces[0].tree(), name) == is_used


def test_rebinding_is_told_from_mutation():
    pieces = Source("a.py", "a = b.c = d[0] = 1\nf().g = 1\ne.append(1)\n(h) += 1\n").pieces
    assert [piece.bound for piece in pieces] == [{"a": True, "b": False, "d": False}, {}, {"e": False}, {"h": True}]


@pytest.mark.parametrize(("text", "names"), [("x = torch.f(1,", "x"), ("from m import (a, b", "a b"), ("if x", "")])
def test_a_half_typed_statement_still_binds(text, names):
    assert list(Source("a.py", text + "\n").bindings) == names.split()


def test_only_pieces_that_hold_the_name_are_parsed():
    source = Source("a.py", "A = [1]\nB = [2]\n@d\ndef f(): return B\n")
    assert source.bindings["A"] and source.index.decorated("d") and not source.index.users("C")
    assert [piece._parsed is not None for piece in source.pieces] == [True, False, False]
