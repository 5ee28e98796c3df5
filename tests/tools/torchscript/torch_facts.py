"""Ask the installed torch which of its names TorchScript accepts, and which are C builtins.

`python -m tests.tools.torchscript.torch_facts` rewrites the table that modellint ships. A test compares the two.
"""

import contextlib
import inspect
import json
import math
import types
import warnings
from pathlib import Path
from unittest import mock

import torch
from torch.jit._builtins import _find_builtin

TABLE = Path(__file__).parents[3] / "analyzers/modellint/libraries/torch/script_torch.json"
OVERLOADS = TABLE.parents[2] / "tools/torchscript/script_overloads.json"
SPACES = {
    "torch": torch,
    "torch.nn.functional": torch.nn.functional,
    "torch.special": torch.special,
    "torch.linalg": torch.linalg,
    "torch.fft": torch.fft,
    "torch.Tensor": torch.Tensor,
    "math": math,
}
NO_SUCH_OPERATOR = ("Unknown builtin op", "is currently not supported in Torchscript", "has no attribute or method")
KINDS = {
    "Tensor": "tensor",
    "int": "int",
    "float": "float",
    "bool": "bool",
    "List[int]": "ints",
    "List[Tensor]": "tensors",
}
C_FUNCTIONS = (types.BuiltinFunctionType, types.MethodDescriptorType)


def callables(space):
    return {name: getattr(space, name) for name in dir(space) if name[0] != "_" and callable(getattr(space, name))}


def error_of(action):
    try:
        action()
    except Exception as error:
        return str(error) or "failed"
    return ""


def is_rejected(prefix, name):
    """Whether no call compiles. A complaint about the arguments means that the name itself is known."""
    callee = f"x.{name}" if prefix == "torch.Tensor" else f"{prefix}.{name}"
    error = error_of(lambda: torch.jit.CompilationUnit(f"def f(x):\n    return {callee}()\n"))
    return any(text in error.strip().split("\n")[0] for text in NO_SUCH_OPERATOR)


def schemas_of(prefix, name, function):
    operator = f"aten::{name}" if prefix == "torch.Tensor" else _find_builtin(function)
    if operator:
        found = torch._C._jit_get_schemas_for_operator(operator)
        return [s for s in found if s.arguments and str(s.arguments[0].type) in ("Tensor", "List[Tensor]")]
    if prefix == "torch.nn.functional" and not error_of(lambda: torch.jit.script(function)):
        return [torch.jit.script(function).schema]
    return []


def result_of(schemas):
    """The kind of result, where every overload that takes a tensor first agrees."""
    results = {", ".join(str(result.type) for result in schema.returns) for schema in schemas}
    return KINDS.get(results.pop()) if len(results) == 1 else None


def measure():
    table = {"rejected": {}, "c_builtins": {}, "results": {}, "not_storable": []}
    for prefix, space in SPACES.items():
        found = callables(space)
        table["rejected"][prefix] = " ".join(name for name in found if is_rejected(prefix, name))
        if space is math:
            continue
        table["c_builtins"][prefix] = " ".join(name for name, value in found.items() if isinstance(value, C_FUNCTIONS))
        results = {}
        for name, function in found.items():
            if kind := result_of(schemas_of(prefix, name, function)):
                results.setdefault(kind, []).append(name)
        table["results"][prefix] = {kind: " ".join(names) for kind, names in results.items()}
    for name, function in callables(torch.nn.functional).items():
        is_own = inspect.isfunction(function) and function.__module__ in ("torch.nn.functional", "torch._jit_internal")
        if is_own and error_of(lambda function=function: torch.jit.script(function)):
            table["not_storable"].append(name)
    return table


def written(schema):
    def word(one):
        kind = str(one.type).replace(" ", "")
        return f"{'*' * one.kwarg_only}{one.name}:{kind}{'+' * bool(one.N)}{'=' * one.has_default_value()}"

    results = ",".join(str(result.type).replace(" ", "") for result in schema.returns)
    result = f"Tuple[{results}]" if len(schema.returns) > 1 else results or "None"
    return " ".join([*map(word, schema.arguments), result])


def overloads():
    """Without those that take `out`. An operator that takes anything has no entry."""
    table = {}
    for prefix, space in SPACES.items():
        for name, function in callables(space).items() if space is not math else ():
            operator = f"aten::{name}" if space is torch.Tensor else _find_builtin(function)
            schemas = (
                torch._C._jit_get_schemas_for_operator(operator) if operator else schemas_of(prefix, name, function)
            )
            if not operator or not any("..." in str(schema) for schema in schemas):
                kept = [s for s in schemas if not any(one.is_out for one in s.arguments)]
                kept = [s for s in kept if space is not torch.Tensor or "Tensor" in written(s).split()[0]]
                table[f"{prefix}.{name}"] = sorted(set(map(written, kept)))
    return {name: found for name, found in table.items() if found}


def compiled_type(name, given):
    """The type of a call with arguments of these types, or None if it does not compile."""
    parameters = ", ".join(f"a{index}: {kind}" for index, (_, kind) in enumerate(given))
    arguments = [f"{keyword}=a{index}" if keyword else f"a{index}" for index, (keyword, _) in enumerate(given)]
    callee = name.replace("torch.Tensor", arguments.pop(0)) if name.startswith("torch.Tensor.") else name
    try:
        unit = torch.jit.CompilationUnit(f"def f({parameters}):\n    return {callee}({', '.join(arguments)})\n")
    except RuntimeError:
        return None
    return str(unit.f.schema.returns[0].type)


def equals_layer(name, layer):
    prefix, _, last = name.rpartition(".")
    values = torch.linspace(-3, 3, 25)
    return torch.equal(getattr(SPACES[prefix], last)(values), getattr(torch.nn, layer)()(values))


def refuses_int(layer, field, fields):
    others = {"MultiheadAttention": {"embed_dim": 4, "num_heads": 1}}.get(
        layer, {"padding": 1} if "Pad" in layer else {}
    )
    floats = others | {name: 0.25 + position / 4 for name, position in fields.items()}
    with_int = floats | {field: int(fields[field] == 1 or layer == "CELU")}
    make = getattr(torch.nn, layer)
    return not error_of(lambda: torch.jit.script(make(**floats))) and "'int'" in error_of(
        lambda: torch.jit.script(make(**with_int))
    )


def escapes_patch(name):
    """Whether a function that was captured earlier runs unseen while the attributes of torch and F are replaced."""
    captured = getattr(torch.nn.functional, name)
    with contextlib.ExitStack() as stack:
        spaces = [space for space in (torch, torch.nn.functional) if hasattr(space, name)]
        spies = [stack.enter_context(mock.patch.object(space, name, wraps=getattr(space, name))) for space in spaces]
        captured(torch.ones(2))
    return not any(spy.called for spy in spies)


def prove(layers, float_fields, calls):
    return {
        "table": measure(),
        "overloads": overloads(),
        "calls": [compiled_type(*call) for call in calls],
        "equal_layers": [name for name, layer in layers.items() if equals_layer(name, layer)],
        "refuse_ints": {
            layer: [field for field in fields if refuses_int(layer, field, fields)]
            for layer, fields in float_fields.items()
        },
        "escapes": {name: escapes_patch(name) for name in ("gelu", "softplus", "logsigmoid", "relu", "selu")},
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    TABLE.write_text(json.dumps(measure(), indent=1) + "\n", "utf-8")
    rows = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in overloads().items())
    OVERLOADS.write_text("{\n" + ",\n".join(rows) + "\n}\n", "utf-8")
