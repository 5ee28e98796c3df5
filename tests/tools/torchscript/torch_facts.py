"""Ask the installed torch which of its names TorchScript accepts, and which are C builtins.

`python -m tests.tools.torchscript.torch_facts` rewrites the table that modellint ships. A test compares the two.
"""

import contextlib
import inspect
import json
import math
import pkgutil
import re
import types
import typing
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
FURTHER_SPACES = {
    "torch.nn.init": torch.nn.init,
    "torch.nn.utils.rnn": torch.nn.utils.rnn,
    "torch._C._nn": torch._C._nn,
}
FURTHER_FUNCTIONS = [
    "collections.OrderedDict", "torch._shape_as_tensor", "torch.autograd.grad", "warnings.warn",
    "torch._C._get_tracing_state", "torch.jit._unwrap_optional",
    *(f"torch.nn.modules.utils.{name}" for name in ("_single", "_pair", "_triple", "_quadruple")),
]  # fmt: skip
# By the name of the `ast` class: the operator, and how it is written.
OPERATORS = {
    "Add": ("add", "{} + {}"), "Sub": ("sub", "{} - {}"), "Mult": ("mul", "{} * {}"), "Div": ("div", "{} / {}"),
    "FloorDiv": ("floordiv", "{} // {}"), "Mod": ("remainder", "{} % {}"), "Pow": ("pow", "{} ** {}"),
    "MatMult": ("matmul", "{} @ {}"), "BitAnd": ("__and__", "{} & {}"), "BitOr": ("__or__", "{} | {}"),
    "BitXor": ("__xor__", "{} ^ {}"), "LShift": ("__lshift__", "{} << {}"), "RShift": ("__rshift__", "{} >> {}"),
    "Eq": ("eq", "{} == {}"), "NotEq": ("ne", "{} != {}"), "Lt": ("lt", "{} < {}"), "LtE": ("le", "{} <= {}"),
    "Gt": ("gt", "{} > {}"), "GtE": ("ge", "{} >= {}"), "In": ("__contains__", "{1} in {0}"), "USub": ("neg", "-{}"),
    "Invert": ("bitwise_not", "~{}"), "getitem": ("__getitem__", "{}[{}]"), "setitem": ("_set_item", ""),
}  # fmt: skip
BUILTINS = {
    **{name: f"aten::{name}" for name in ("all", "any", "chr", "dict", "divmod", "len", "ord", "pow")},
    **{name: f"aten::{name}" for name in ("round", "sorted", "sum")},
    **{name: f"aten::{name.capitalize()}" for name in ("bool", "float", "int")},
    **{name: f"prim::{name}" for name in ("abs", "max", "min")},
}
# TorchScript has these as source in its own language, and Python cannot list them.
REFLECTED = ["a:float b:Tensor Tensor", "a:int b:Tensor Tensor"]
REPEATED = ["x:List[float]+ List[float]", "x:List[int]+ List[int]"]
WRITTEN_IN_SCRIPT = {
    **dict.fromkeys(["add", "sub", "mul", "div", "eq", "ne", "lt", "le", "gt", "ge"], REFLECTED),
    **dict.fromkeys(["_single", "_pair", "_triple", "_quadruple"], REPEATED),
    "floordiv": ["self:Tensor other:Tensor Tensor", "self:Tensor other:number Tensor"],
    "__contains__": ["self:str key:str bool"],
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
    table |= {"layer_members": layer_members(), "tensor_fields": tensor_fields()}
    table["tensor_members"] = " ".join(name for name in dir(torch.Tensor) if name[0] != "_")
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


def spelled(kind):
    return "PackedSequence" if "batch_sizes" in repr(kind) or "PackedSequence" in str(kind) else str(kind)


def written(schema):
    def word(one):
        return f"{'*' * one.kwarg_only}{one.name}:{spelled(one.type)}{'+' * bool(one.N)}{'=' * one.has_default_value()}"

    results = ",".join(spelled(result.type) for result in schema.returns)
    result = f"Tuple[{results}]" if len(schema.returns) > 1 else results or "None"
    return " ".join(text.replace(" ", "") for text in [*map(word, schema.arguments), result])


def of_operator(operator):
    """In the order that they are tried, without those that take `out`. One that takes anything has none."""
    schemas = torch._C._jit_get_schemas_for_operator(operator)
    if any("..." in str(schema) for schema in schemas):
        return []
    kept = [written(schema) for schema in schemas if not any(one.is_out for one in schema.arguments)]
    return [*kept, *WRITTEN_IN_SCRIPT.get(operator.partition("::")[2], ())]


def of_function(function):
    if operator := _find_builtin(function):
        return of_operator(operator)
    if not inspect.isfunction(function):
        return []
    with contextlib.suppress(Exception):
        if dispatch := torch._jit_internal.boolean_dispatched.get(function):
            return of_function(dispatch["if_false"])
        compiled = torch.jit._script._get_overloads(function) or [torch.jit.script(function)]
        return [written(one.schema) for one in compiled]
    return []


def of_method(kind, name):
    return [one for one in of_operator(f"aten::{name}") if one.split()[0].partition(":")[2].startswith(kind)]


def annotated(annotation):
    if annotation is inspect.Parameter.empty:
        return "Tensor"
    if annotation is torch.nn.utils.rnn.PackedSequence:
        return "PackedSequence"
    if parts := getattr(annotation, "_fields", None):
        return f"Tuple[{','.join(['Tensor'] * len(parts))}]"
    if typing.get_origin(annotation) is tuple:
        return f"Tuple[{','.join(map(annotated, typing.get_args(annotation)))}]"
    return spelled(torch.jit.annotations.try_ann_to_type(annotation, None)).replace(" ", "")


def of_layer(cls):
    """What its `forward` declares."""
    for forward in torch._jit_internal._get_overloaded_methods(cls.forward, cls) or [cls.forward]:
        signature = inspect.signature(forward, eval_str=True)
        words = [
            f"{one.name}:{annotated(one.annotation)}{'=' * (one.default is not one.empty)}"
            for one in [*signature.parameters.values()][1:]
        ]
        yield " ".join([*words, annotated(signature.return_annotation)])


def stock_layers():
    found = {name: cls for name, cls in callables(torch.nn).items() if inspect.isclass(cls)}
    return {name: cls for name, cls in found.items() if issubclass(cls, torch.nn.Module)}


def layer_members():
    """Every name that a stock layer may have, from its class and from what its methods assign."""
    classes = {base for cls in stock_layers().values() for base in cls.__mro__[:-1]}
    sources = "".join(inspect.getsource(module) for module in set(map(inspect.getmodule, classes)))
    assigned = re.findall(r'self\.(\w+)(?::[^=\n]+)? = |register_(?:buffer|parameter)\(\s*"(\w+)"', sources)
    names = {*(name for cls in classes for name in vars(cls)), *(one or other for one, other in assigned)}
    return " ".join(sorted(name for name in names if not name.startswith("__")))


def tensor_fields():
    """The type of each attribute of a tensor that is no method, or None where compiled code lacks it."""
    names = [name for name in dir(torch.Tensor) if name[0] != "_" and not callable(getattr(torch.Tensor, name))]
    return {name: type_of(f"a0.{name}", ["Tensor"]) for name in names}


def overloads():
    table = {f"operator.{name}": of_operator(f"aten::{operator}") for name, (operator, _) in OPERATORS.items()}
    table |= {f"builtins.{name}": of_operator(operator) for name, operator in BUILTINS.items()}
    for space, kind in ((torch.Tensor, "Tensor"), (list, "List"), (dict, "Dict"), (str, "str")):
        prefix = "torch.Tensor" if space is torch.Tensor else space.__name__
        table |= {f"{prefix}.{name}": of_method(kind, name) for name in callables(space)}
    for prefix, space in (SPACES | FURTHER_SPACES).items():
        found = {} if space is torch.Tensor else callables(space)
        table |= {f"{prefix}.{name}": of_function(function) for name, function in found.items()}
    table |= {name: of_function(pkgutil.resolve_name(name)) for name in FURTHER_FUNCTIONS}
    for name, cls in stock_layers().items():
        if cls.forward is not torch.nn.Module.forward and name != "DataParallel":
            table[f"torch.nn.{name}.forward"] = of_layer(cls)
    return {name: rows for name, found in table.items() if (rows := list(dict.fromkeys(found)))}


def type_of(expression, kinds):
    """Its type, where `a0`, `a1` and so on have these, or None if it does not compile."""
    parameters = ", ".join(f"a{index}: {kind}" for index, kind in enumerate(kinds))
    try:
        unit = torch.jit.CompilationUnit(f"def f({parameters}):\n    return {expression}\n")
    except RuntimeError:
        return None
    return str(unit.f.schema.returns[0].type)


def compiled_type(name, given):
    """The type of a call with arguments of these types, or None if it does not compile."""
    arguments = [f"{keyword}=a{index}" if keyword else f"a{index}" for index, (keyword, _) in enumerate(given)]
    space, _, last = name.rpartition(".")
    if space == "operator":
        return type_of(OPERATORS[last][1].format(*arguments), [kind for _, kind in given])
    is_method = space in ("torch.Tensor", "list", "dict", "str")
    callee = f"{arguments.pop(0)}.{last}" if is_method else name.removeprefix("builtins.")
    return type_of(f"{callee}({', '.join(arguments)})", [kind for _, kind in given])


def equals_layer(name, layer):
    prefix, _, last = name.rpartition(".")
    values = torch.linspace(-3, 3, 25)
    return torch.equal(getattr(SPACES[prefix], last)(values), getattr(torch.nn, layer)()(values))


def refuses_int(layer, field, fields):
    """Whether it scripts with a float or a bool there, and not with an int."""
    torch.jit._recursive.concrete_type_store = torch.jit._recursive.ConcreteTypeStore()  # It keeps what failed too.
    make = getattr(torch.nn, layer)
    parameters = inspect.signature(make).parameters
    needed = {name: 4 for name, one in parameters.items() if one.default is one.empty and "args" not in name}
    good = needed | {name: name != "inplace" and 0.25 + position / 16 for name, position in fields.items()}
    with_int = good | {field: int(field in ("max_val", "upper") or layer == "CELU" or layer.startswith("Triplet"))}
    return (
        [*parameters].index(field) == fields[field]
        and not error_of(lambda: torch.jit.script(make(**good)))
        and "'int'" in error_of(lambda: torch.jit.script(make(**with_int)))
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
