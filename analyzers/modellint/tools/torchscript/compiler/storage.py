"""The values that a scripted module drops, because they have no TorchScript type."""

import ast

from modellint.interpreter import (
    Bound,
    Class,
    Const,
    Dict,
    External,
    Function,
    Instance,
    Iterator,
    Machine,
    Partial,
    Seq,
    SourceModule,
    Value,
)  # fmt: skip
from modellint.interpreter.containers import Deque
from modellint.interpreter.described import each
from modellint.interpreter.objects import Opaque, payload, python_or
from modellint.interpreter.python.wrappers import WeakReference, Wrapped
from modellint.libraries.hydra.omegaconf import Config, ListConfig
from modellint.libraries.torch.names import is_storable, short_name
from modellint.models.layers import is_layer, is_layer_class
from modellint.tools.torchscript.compiler.annotations import commented_types
from modellint.tools.torchscript.compiler.heap import value_type
from modellint.tools.torchscript.compiler.types import ANY, NONE, TENSOR
from modellint.tools.tracing.lookups import is_function

_OBJECTS = (
    "argparse.", "builtins.open", "concurrent.", "contextlib.", "easydict.", "functools.", "io.",
    "itertools.c", "logging.", "multiprocessing.", "numpy.random.RandomState", "numpy.random.default_rng",
    "omegaconf.", "operator.attrgetter", "operator.itemgetter", "operator.methodcaller", "pathlib.Path", "queue.",
    "random.Random", "re.compile", "threading.", "torch.distributions.", "torch.finfo", "torch.iinfo", "types.",
    "weakref.", "yacs.",
)  # fmt: skip
_ARRAYS = frozenset(
    f"numpy.{name}" for name in ("arange", "array", "asarray", "eye", "full", "linspace", "ones", "zeros")
)
_SCALARS = frozenset(each("numpy", "int32 int64 float32"))
_REDUCTIONS = frozenset(each("numpy", "prod sum max min"))
_NAMESPACES = frozenset({"math", "torch", "torch.nn", "torch.nn.functional"})


def why_not_stored(vm: Machine, value: Value, depth: int = 0) -> str:
    """What it is, if TorchScript certainly drops it, and else ""."""
    if isinstance(value, Function):
        return "a lambda" if value.is_lambda else ""
    if isinstance(value, Wrapped):
        return f"a `{value.wrapper}` wrapper"
    if isinstance(value, WeakReference):
        return "a weak reference"
    if isinstance(value, (Partial, Bound)):
        return "a `functools.partial`" if isinstance(value, Partial) else "a bound method"
    if isinstance(value, Class) or is_layer_class(value):
        return "a class"
    if isinstance(value, SourceModule) or (isinstance(value, External) and value.name in _NAMESPACES):
        return "a Python module"
    if isinstance(value, External):
        return "" if is_storable(value.name) else f"`{short_name(value.name)}`"
    if isinstance(value, Opaque):
        if value.name in _ARRAYS:
            return "a numpy array"
        if is_numpy_scalar(value):
            return "a numpy scalar"
        return f"a `{value.name}` object" * value.name.startswith(_OBJECTS)
    if isinstance(value, (ListConfig, Config)):
        return f"OmegaConf's `{'ListConfig' if isinstance(value, Seq) else 'DictConfig'}`"
    if isinstance(value, Deque):
        return "a `deque`"
    if isinstance(value, Iterator):
        return f"a `{value.kind}` object"
    if isinstance(value, Instance) and value.is_a(vm, "typing.NamedTuple"):
        return ""
    if isinstance(value, Instance) and value.payload is None:
        return "" if is_layer(value) else _why_not_object(vm, value)
    if depth < vm.limits.script_nesting:
        return _why_not_container(vm, payload(value), depth)
    if isinstance(payload(value), (Seq, Dict)):
        vm.give_up("the type of a container that is nested so deeply", vm.where(vm.frame.piece.tree()[0]))
    return ""


def is_numpy_scalar(value: Opaque) -> bool:
    """Of a type that is no Python number. `float64` is one."""
    call = value.made_by
    if value.name in _REDUCTIONS and len(call.args) == 1 and not call.kwargs:
        items = python_or(call.args[0])
        return isinstance(items, (list, tuple)) and bool(items) and all(type(item) is int for item in items)
    return value.name in _SCALARS


def _why_not_container(vm: Machine, value: Value, depth: int) -> str:
    if isinstance(value, Seq):
        kind, items, exact = value.kind, list(value.content.values), value.content.exact
    elif isinstance(value, Dict):
        kind, items, exact = "dict", list(value.table.values()), value.exact
    else:
        return ""
    if kind == "set":
        return "a set"
    if any(is_layer(item) for item in items):
        return f"a plain {kind} of layers"
    if any(is_function(item) for item in items):
        return f"a {kind} of functions"
    if inner := next(filter(None, (why_not_stored(vm, item, depth + 1) for item in dict.fromkeys(items))), ""):
        return f"a {kind} that holds {inner}"
    if kind != "tuple" and exact and not items and not depth:
        return f"an empty {kind}"
    kinds = {value_type(item).kind for item in set(items)} - {ANY.kind, NONE.kind}
    return f"a {kind} of mixed types" if kind != "tuple" and len(kinds) > 1 else ""


def _why_not_object(vm: Machine, instance: Instance) -> str:
    """TorchScript compiles the class of a plain object, which works for one that was written with that in mind."""
    cls, found = instance.cls, f"a `{instance.class_name}` object"
    if not isinstance(cls, Class):
        return found if cls.name.startswith(_OBJECTS) else ""
    if "__dataclass_fields__" in cls.attrs or any(name.endswith("Config") for name in cls.described):
        return found
    initialiser = cls.lookup(vm, "__init__")
    if not isinstance(initialiser, Function) or commented_types(initialiser):
        return ""
    arguments = initialiser.node.args
    if arguments.vararg or arguments.kwarg:
        return found
    untyped = {argument.arg for argument in arguments.args[1:] if argument.annotation is None}
    for name, where in instance.stores.items():
        match where.node:
            case ast.Assign(value=ast.Name(id=given)) if given in untyped and where.frame.function is initialiser:
                stored = instance.attrs.get(name, Const(None))
                if isinstance(stored, Instance) or value_type(stored) not in (TENSOR, ANY):
                    return found
    return ""
