"""On damaged model files nothing crashes, valid text splits as Python splits it, and broken text is reported."""

import pytest

from modellint.syntax import Source
from tests.syntax.agreement import assert_agrees, python_tree
from tests.syntax.mutation import mutants


def check(text):
    source = Source("a.py", text)
    pending = list(source.pieces)
    while pending:
        piece = pending.pop()
        pending += piece.members
        assert bool(piece.tree()) != bool(piece.problem)
        assert all(piece.bindings.values())
    assert all(source.bindings.values())
    assert all(found.module or found.level or found.names for found in source.imports)
    return source


@pytest.mark.parametrize("seed", range(4))
def test_mutants(seed):
    valid = reported = broken = 0
    for text in mutants(seed, 150):
        problems = Source("a.py", text).problems()
        assert [problem for _, problem in check(text).problems()] == [problem for _, problem in problems]
        if python_tree(text) is not None:
            valid += 1
            assert_agrees(text)
            assert not problems
        else:
            broken += 1
            reported += bool(problems)
    assert min(valid, broken) > 20
    # The rest is syntax that a newer Python accepts.
    assert reported >= 0.95 * broken


def test_an_indentation_need_not_begin_with_the_one_around_it():
    assert_agrees("class A:\n    def f(self):\n\t        return '\t'\n")
    assert Source("a.py", "def f():\n\tx = 1\n        return x\n").problems()
