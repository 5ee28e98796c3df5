"""The programs in `programs/` run in CPython and in the interpreter.

A `known_` function must give exactly the real result. A `covered_` one may be imprecise, but must allow the real
result. An `open_` one takes flags that the interpreter is not told, and must allow the result of every setting.
"""

import inspect
import itertools
import sys
import types
from pathlib import Path

import pytest

from modellint.interpreter import Plain
from tests.interpreter.harness import covers, functions, interpret, world_of

PROGRAMS = Path(__file__).with_name("programs")


def cases(prefix):
    return [
        pytest.param(file, name, id=f"{file.stem}.{name}")
        for file in sorted(PROGRAMS.glob("*.py"))
        for name in functions(file, prefix)
    ]


@pytest.fixture
def real(monkeypatch):
    """Loads a function from a fresh copy of its module, so that no call sees what another left behind."""
    monkeypatch.syspath_prepend(PROGRAMS)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(file, name):
        try:
            module = types.ModuleType(file.stem)
            monkeypatch.setitem(sys.modules, file.stem, module)
            exec(compile(file.read_text(encoding="utf-8"), str(file), "exec"), vars(module))
            return getattr(module, name)
        finally:
            for imported in [imported for imported in sys.modules if imported.startswith("toolbox")]:
                del sys.modules[imported]

    return load


@pytest.mark.parametrize(("file", "name"), cases("known_") + cases("covered_"))
def test_result(real, file, name):
    ours, theirs = interpret(world_of(PROGRAMS), file, name), real(file, name)()
    assert covers(ours, theirs, exactly=name.startswith("known_")), f"{ours} is not {theirs!r}"


@pytest.mark.parametrize(("file", "name"), cases("open_"))
def test_every_way_is_covered(real, file, name):
    count = len(inspect.signature(real(file, name)).parameters)
    ours = interpret(world_of(PROGRAMS), file, name, *(Plain(bool) for _ in range(count)))
    assert repr(ours) != "<unknown>"
    for flags in itertools.product((False, True), repeat=count):
        theirs = real(file, name)(*flags)
        assert covers(ours, theirs), f"{ours} leaves out {theirs!r}, for {flags}"


@pytest.mark.parametrize("file", sorted(PROGRAMS.glob("*.py")), ids=lambda file: file.stem)
def test_a_result_does_not_depend_on_what_ran_before(file):
    names = functions(file, "known_") + functions(file, "covered_")
    alone = {name: repr(interpret(world_of(PROGRAMS), file, name)) for name in names}
    for order in (names, names[::-1]):
        world = world_of(PROGRAMS)
        assert {name: repr(interpret(world, file, name)) for name in order * 2} == alone
