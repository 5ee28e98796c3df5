"""Pieces, bindings and imports survive broken code."""

import subprocess
import sys

import pytest

from modellint.syntax import MAX_DEPTH, Source

CLASS = '''\
class Net:
    def __init__(self):
        {}

    @staticmethod
    def forward(x):
        """Doc."""
        return x

    def last(self):
        {}

TABLE = {{"a": 1}}

def after():
    """Doc."""
'''
HALF_TYPED = ["self.a = foo(1,", "x = [", "x = 'abc", '"""Start of a docstring', "if x", "self.", "x = f'{a", "x = )"]


def broken(source):
    return [piece.name for piece, _ in source.problems()]


@pytest.mark.parametrize("line", HALF_TYPED)
@pytest.mark.parametrize("method", ["__init__", "last"])
def test_a_half_typed_method_costs_only_itself(line, method):
    source = Source("a.py", CLASS.format(*((line, "pass") if method == "__init__" else ("pass", line))))
    assert [piece.name for piece in source.pieces] == ["Net", "", "after"]
    members = source.pieces[0].members
    assert [member.name for member in members if member.tree()] == [
        name for name in ("__init__", "forward", "last") if name != method
    ]
    assert members[1].text.startswith("    @staticmethod")
    assert broken(source) == [method]


@pytest.mark.parametrize(
    ("text", "row", "words"),
    [
        ("x = 1\ndef f():\n    y = g(1,\n    return y\n", 3, "never closed"),
        ("x = 1\r\nprint 'a'\r\n", 2, "Missing parentheses"),
        ("  x = 1\n", 1, "indent"),
        ("class A:\n", 1, "expected an indented block"),
        ("class A\n    x = 1\n", 1, "expected ':'"),
        ("class A:\n    x = 1\n  y = 2\n", 3, "indent"),
        ("def f[T](x):\n    return x +\n", 2, ""),
        ("x = '\ud800'\n", 1, "surrogate"),
        ("x = 1\n@dangling\n", 2, ""),
    ],
)
def test_a_problem_is_placed_on_its_line(text, row, words):
    source = Source("a.py", text)
    ((piece, problem),) = source.problems()
    assert (problem.kind, source.position(piece.start + problem.offset).row) == ("syntax", row)
    assert words in problem.message
    assert piece.tree() == []


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ("import a.b, c.d as e", "a e"),
        ("from m import (a,\n    b as c,  # d\n)", "a c"),
        ("a = b = f(k=1)", "a b"),
        ("a: dict[str, T] = {}", "a"),
        ("a, (b, *c) = d", "a b c"),
        ("a[k] = v", "a"),
        ("a.b.c = v", "a"),
        ("a.update(k=v)", "a"),
        ("a |= b", "a"),
        ("setattr(a, 'k', v)", "a"),
        ("f = lambda x=1: x", "f"),
        ("a = 1; b = 2", "a b"),
        ("del a, b[k]", "a b"),
        ("print(a == b, k=1)", ""),
        ("'a = 1'", ""),
        ("if (n := f()): a = 1\nelse:\n    def g():\n        local = 1\n    b = 2", "n a g b"),
        ("try:\n    import a\nexcept E as e:\n    class a:\n        inner = 1", "a e"),
        ("for k, v in d.items():\n    T[k] = f(\n        w=v)", "k v T"),
        ("with f() as a, g() as (b, c):\n    d = 1", "a b c d"),
        ("@decorated\nasync def f(): x = 1", "f"),
    ],
)
def test_bindings(statement, names):
    assert list(Source("a.py", statement + "\n").bindings) == names.split()


def test_bindings_are_in_order_and_stars_are_apart():
    source = Source("a.py", "from m import *\nT = {}\nif x:\n    from n import *\nT['k'] = 1\nclass C:\n    T = 2\n")
    assert source.bindings["T"] == [source.pieces[1], source.pieces[3]]
    assert source.stars == [source.pieces[0], source.pieces[2]]
    assert [piece.kind for piece in source.pieces] == ["import", "other", "other", "other", "class"]
    assert source.pieces[4].bindings == {"T": source.pieces[4].members}


def test_imports_are_found_at_any_depth_but_not_in_text():
    text = "import a.b as c, d\n'import no'\ndef f():\n from ..e.f import (g as h,\n  i)  # import no\n reimport(x)\n"
    assert Source("a.py", text + "from . import j; import k\n").imports == [
        ("a.b", 0, ()),
        ("d", 0, ()),
        ("e.f", 2, ("g", "i")),
        ("", 1, ("j",)),
        ("k", 0, ()),
    ]


DEEP = {
    "sum": lambda n: "x = " + " + ".join("a" * n),
    "calls": lambda n: "x = a" + ".f(1, 2)" * n,
    "brackets": lambda n: "x = " + "[" * n + "]" * n,
    "elif": lambda n: "if a:\n    pass\n" + "elif b:\n    pass\n" * n,
    "strings": lambda n: "x = (" + "'a'\n" * n + ")",
    "not": lambda n: "x = " + "not " * n + "a",
    "lambdas": lambda n: "x = " + "lambda a, b: " * n + "a",
    "field": lambda n: "x = f'{" + "+".join("a" * n) + "}'",
}


@pytest.mark.parametrize("shape", DEEP)
def test_depth_limit(shape):
    assert Source("a.py", DEEP[shape](90)).pieces[0].tree()
    source = Source("a.py", DEEP[shape](20 * MAX_DEPTH) + "\nafter = 1\n")
    assert [problem.kind for _, problem in source.problems()] == ["depth"]
    assert [bool(piece.tree()) for piece in source.pieces] == [False, True]


def test_long_flat_code_is_not_deep():
    table = "T = {\n" + "    'k': f(a.b, lambda x, y: -1),\n" * (2 * MAX_DEPTH) + "}\n"
    function = "def f():\n" + "    if a.b:\n        c()\n    elif d:\n        e()\n" * (2 * MAX_DEPTH)
    assert Source("a.py", table + function).problems() == []


def test_reading_valid_code_does_not_import_libcst():
    script = (
        "import sys; from modellint.syntax import Source; s = Source('a.py', 'class A:\\n x = 1');"
        "assert s.bindings['A'][0].members[0].tree() and not s.problems() and 'libcst' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
