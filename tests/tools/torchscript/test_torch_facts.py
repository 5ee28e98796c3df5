"""The tables of torch's names are true of the installed torch. It runs in a process of its own, apart from Paddle."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from modellint.libraries.torch import names as script_names
from modellint.lint.activations import LAYERS
from modellint.tools.torchscript.compiler import overloads, types

ROOT = Path(__file__).parents[3]
PROGRAM = """
import json, sys, warnings
warnings.simplefilter("ignore")
from tests.tools.torchscript import torch_facts
print(json.dumps(torch_facts.prove(*json.load(sys.stdin))))
"""


def annotation(kind):
    inner = ", ".join(map(annotation, kind.items))
    return f"{kind.kind.capitalize()}[{inner}]" if inner else kind.kind


def random_calls(count):
    """Calls that follow an overload, with now and then an argument of another type, one more or one fewer."""
    chance = random.Random(0)
    simple = [types.TENSOR, types.INT, types.FLOAT, types.BOOL, types.STR]
    pool = [*simple, *[wrap(one) for one in simple[:3] for wrap in (types.list_of, types.optional)]]
    pool += [types.Type("tuple", (one, other)) for one in simple[:3] for other in simple[:2]]
    spaces = ("torch", "torch.Tensor", "torch.nn.functional", "torch.special", "torch.linalg", "torch.fft", "math")
    known = [name for name in overloads._table() if name.rpartition(".")[0] in spaces]
    known = [name for name in known if not script_names.is_rejected(name)]
    common = [name for name in known if len(overloads._table()[name]) > 2 or name.endswith(("view", "pad", "zeros"))]
    for name in [*chance.choices(known, k=count), *chance.choices(common, k=count)]:
        given, by_name = [], False
        for formal in chance.choice(overloads._overloads(name))[0]:
            is_left_out = chance.random() < (0.03 if formal.is_required else 0.6) and bool(given)
            by_name = by_name or is_left_out or formal.is_keyword_only
            kind = formal.type if formal.type in pool and chance.random() < 0.8 else chance.choice(pool)
            given += [] if is_left_out else [(formal.name if by_name else None, kind)]
        given += [(None, chance.choice(simple))] if not by_name and chance.random() < 0.15 else []
        is_method = name.startswith("torch.Tensor.")
        if not any(keyword == "from" for keyword, _ in given):
            yield name, [(None, types.TENSOR), *given[1:]] if is_method else given


def python_calls():
    """Each operator on every pair of these types, and so each builtin and container method."""
    simple = [types.TENSOR, types.INT, types.FLOAT, types.BOOL, types.STR]
    containers = [*map(types.list_of, simple[:3]), types.Type("dict", (types.STR, types.INT))]
    pool = [*simple, *containers, types.optional(types.INT), types.Type("tuple", (types.INT, types.INT))]
    for name in overloads._table():
        space, _, last = name.rpartition(".")
        owners = {"operator": pool, "builtins": pool}.get(space) or [one for one in pool if one.kind == space]
        only = {"bool": simple[:3], "dict": containers, "getitem": [*containers, types.STR], "setitem": []}
        for first in only.get(last, owners) if owners else ():
            if (space != "operator" and (space, last) != ("builtins", first.kind)) or last in ("USub", "Invert"):
                yield name, [(None, first)]
            is_unary = last in ("USub", "Invert") or (
                space == "builtins" and last not in ("min", "max", "pow", "divmod")
            )
            for second in () if is_unary else pool:
                is_special = (last, first) == ("Mod", types.STR) or (
                    last == "Add" and first.kind == second.kind == "tuple"
                )
                if not is_special:
                    yield name, [(None, first), (None, second)]


PYTHON_CALLS = list(python_calls())
CALLS = [*random_calls(1000), *PYTHON_CALLS]


@pytest.fixture(scope="module")
def measured():
    question = json.dumps(
        [LAYERS, script_names.TYPED_FIELDS, [(name, [(k, annotation(t)) for k, t in given]) for name, given in CALLS]]
    )
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], input=question, cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_real_table_is_current(measured):
    shipped = Path(script_names.__file__).with_name("script_torch.json").read_text("utf-8")
    assert measured["table"] == json.loads(shipped), "run `python -m tests.tools.torchscript.torch_facts`"


def test_real_overloads_are_current(measured):
    assert measured["overloads"] == overloads._table(), "run `python -m tests.tools.torchscript.torch_facts`"


def test_real_calls_match_as_predicted(measured):
    matches = [(call, overloads.match(*call), real) for call, real in zip(CALLS, measured["calls"], strict=True)]
    assert [call for call, found, real in matches if found.mismatches and real] == []
    typed = [(call, annotation(found.result), real) for call, found, real in matches if real and found.result.is_known]
    assert [
        row
        for row in typed
        if row[1] != row[2].replace("Device", "torch.device").replace("NoneType", "None") and "(" not in row[2]
    ] == []
    refused = [bool(found.mismatches) for _, found, real in matches if not real]
    assert [call for call, found, real in matches[-len(PYTHON_CALLS) :] if not found.mismatches and not real] == []
    assert len(typed) > 400
    assert sum(refused) > 0.8 * len(refused) > 400


def test_real_layers_equal_their_builtins(measured):
    assert measured["equal_layers"] == list(LAYERS)
    assert all(map(script_names.is_c_builtin, LAYERS))


def test_real_layers_refuse_ints(measured):
    assert measured["refuse_ints"] == {layer: list(fields) for layer, fields in script_names.TYPED_FIELDS.items()}


def test_real_captured_builtins_escape_a_patch(measured):
    """TinyNN's mechanism, without TinyNN: a Python function calls into torch again, where a patch still sees it."""
    assert measured["escapes"] == {"gelu": True, "softplus": True, "logsigmoid": True, "relu": False, "selu": False}
    for name, escapes in measured["escapes"].items():
        assert script_names.is_c_builtin(f"torch.nn.functional.{name}") == escapes
