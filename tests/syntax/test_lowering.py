"""Lowered trees have the shape and the positions that Python's own parser gives."""

import ast
import importlib.util
from pathlib import Path

import pytest

from modellint.syntax import Source, decode
from tests.syntax.agreement import assert_agrees

CONSTRUCTS = [
    "a = b = c, d = *e, (f), [g, *h],\n",
    "x: int = -y - -1 + +2 ** ~z @ w\nx += +1; x **= 2; del a, (b), c[0]\n",
    "r = a if not b else c or d and e or (f or g)\n",
    "r = i in n is not t not in o is s < .5 != 1e3 >= 0xF == 1_0j\n",
    "f(a, *b, k=k, **c)(x for x in y if i if f)[1:2, ::3, ..., :][*s][t,].u.u\n",
    "v = {**a, 1: 2}, {a, *b}, [i for i in j for j in k], {a for a in b}, {k: v for k, v in d}, ((x)), ()\n",
    "g = lambda a, /, b=1, *c, d, e=lambda: 2, **f: (y := a)\n",
    "s = 'a' \"b\" '''c\n''' r'\\d' '\\n\\x41', b'a' b'\\0', '', \"\"\"\"\"\", u'é'\n",
    "s = f'{a!r:>{w}} {{x}} {b = } \\n{c[\"k\"]}' 'tail' rf'\\{d}'\n",
    "s = (  # 'twin' and (\n    'twin'  # twin\n)\ntwin = 1 + \\\n    twin\n",
    "import a.b as c, a\nfrom . import i\nfrom ...m.n import (o as s, t,)\nfrom f import *\n",
    "if a:\n    pass\nelif b: c\nelse:\n    if d: e\n",
    "for i, in n:\n    continue\nelse:\n    pass\nwhile w: break\n",
    "try:\n    raise E from e\nexcept (A, B) as a :\n    raise\nexcept:\n    assert x, y\nelse: 1\nfinally: 2\n",
    "try:\n    pass\nexcept* E:\n    pass\n",
    "with a as b, c: pass\nwith (a as b, (c) as (d, e)): pass\nwith (a): pass\n",
    "@d\n@e.f(1)\nasync def f(a: int = -1, *, b: 'T') -> -1:\n    '''Doc.'''\n    global g\n"
    "    async with a as b:\n        async for c in d: await e\n    return [x async for x in y]\n",
    "def g():\n    def h():\n        nonlocal a\n    a = yield\n    yield from b\n    class L(B, k=1): 'doc'\n",
    "class P((B),): 1;\nf((x for x in y))((x) for x in (y))( (a) , (*b,), **(c))[(a):(b), (c)]\n",
    "s = f'é{(a) + g( b )!r:#x}{c:{d}.{e}f}' 'a' f'{z=}', (f'{ {1: 2}[1] }'  # {\n  'b' f'{c:}'), f''\n",
    "s = f'{a}, ' \\\n    f'{(b)}', f'''{c}\n  {d}'''\n",
    "s = f'{a}, ' \\\n    f'{(b)}'\n",
    "def only():\n    'doc'\n",
    "@d\nclass A(B, *c, metaclass=M):\n    'doc'\n    x = 1\n    class In: y = 2; z = 3\n    def f(self): pass\n",
    "match p:\n    case 1 | -2 | None | a.b: pass\n    case [a, *_] | (b, *c) if g: pass\n"
    "    case {'k': v, **r}: pass\n    case C(x, k=(y)) as z: pass\n    case _: pass\n",
    "x = [\n1,\n]\ny = '''\ndef not_code():\n'''\n# def neither():\nz = 1",
    "名字 = '😀'; 另一个 = 名字\n",
    "\\\nx = 1\ndef f():\n    y = 1\n\\\n    return y\n",
    "def f():\n    \\\nreturn 1\nx = 1\n",
    "class A:\n    x = 1\n\\\n    \\\n  \\\n          def f(self):\n        \\\n  return 1\n",
    "def f():\n    y = 1\n\f    return y\n",
]


@pytest.mark.parametrize("text", CONSTRUCTS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_construct(text, newline):
    assert_agrees(text.replace("\n", newline))


def test_tabs_form_feeds_and_unicode_line_separators():
    assert_agrees("\f\nclass A:\n\tdef f(self):\n\t\treturn '\u2028'\n\f\tx = 1\n\fdef g(): pass\n")


@pytest.mark.parametrize(
    ("package", "file"),
    [("click", "types.py"), ("libcst", "_nodes/op.py"), ("torch", "nn/modules/normalization.py")],
)
def test_real_library(package, file):
    spec = importlib.util.find_spec(package)
    if spec is None:
        pytest.skip(f"{package} is not installed")
    assert_agrees(decode((Path(spec.origin).parent / file).read_bytes()).text)


@pytest.mark.parametrize(
    ("newer", "older"),
    [
        ("type Pair[T] = tuple[T, T]", "Pair = tuple[T, T]"),
        ("def f[T: (int, str), *U, **P](x: T): return x", "def f(x: T):\n    return x"),
        ("def f[T = int](x): return x", "def f(x):\n    return x"),
        ("try: a\nexcept A, B: b", "try:\n    a\nexcept (A, B):\n    b"),
        ('x = f"{d["("]} {f"{e["#"]}"}"', None),
        ("x = f'{\n  a  # }\n}'", "x = f'{a}'"),
        ("x = t'a{b}'", "x = f'a{b}'"),
    ],
)
def test_syntax_newer_than_python_3_11(newer, older):
    source = Source("new.py", f"{newer}\nafter = 1\n")
    assert [piece.text for piece in source.pieces] == [f"{newer}\n", "after = 1\n"]
    assert source.problems() == []
    (node,) = source.pieces[0].tree()
    assert source.pieces[0].text_of(node) == newer
    if older:
        for part in ast.walk(node):
            part.lineno = 1
        assert ast.unparse(node) == older


def test_a_span_includes_its_own_parentheses_and_counts_code_points():
    source = Source("a.py", "x = 0\r\nclass A:\r\n    y = '😀', ((a + b)) * 2\r\n")
    (member,) = source.pieces[1].members
    left = member.tree()[0].value.elts[1].left
    assert member.text_of(left) == "((a + b))"
    assert member.location(left) == ("a.py", (3, 14), (3, 23))
    assert source.offset(member.location(left).start) == source.text.index("((")
    assert source.newline == "\r\n"


def test_equal_text_shares_a_tree_but_not_a_place():
    first, second = Source("a.py", "def f(): pass\n"), Source("b.py", "\n\ndef f(): pass\n")
    (node,) = first.pieces[0].tree()
    assert second.pieces[0].tree()[0] is node
    assert second.pieces[0].location(node).start == (3, 1)
