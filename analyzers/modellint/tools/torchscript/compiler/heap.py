"""The interpreter's values as TorchScript sees them."""

import ast
from typing import NamedTuple

from modellint.interpreter import ANY as ANY_KEY  # fmt: skip
from modellint.interpreter import (
    Class,
    Const,
    Dict,
    External,
    Instance,
    Machine,
    OneOf,
    Plain,
    Seq,
    Value,
    options,
    present,
)
from modellint.interpreter.described import each
from modellint.interpreter.enums import EnumClass
from modellint.interpreter.limits import FAST
from modellint.interpreter.objects import Opaque
from modellint.interpreter.values import Made
from modellint.models.layer_containers import LIST, MAPPING, members
from modellint.models.layers import is_layer
from modellint.models.tensors import Kind, Tensor
from modellint.tools.torchscript.compiler.types import (
    ANY,
    DEVICE,
    DTYPE,
    FLOAT,
    INT,
    NONE,
    TENSOR,
    Type,
    list_of,
    of_constant,
)

_DTYPES = frozenset(
    each("torch", "bfloat16 bool cdouble cfloat complex64 complex128 double float float16 float32 float64 half")
    + each("torch", "int int8 int16 int32 int64 long short uint8")
)
_ENUMS = frozenset(each("torch", "channels_last channels_last_3d contiguous_format preserve_format sparse_coo strided"))
_FLOAT64 = frozenset(each("numpy", "cos exp float64 log log2 log10 sin sqrt"))


class Entries(NamedTuple):
    table: dict[str, Value]
    exact: bool


def is_module(term: object) -> bool:
    """Whether it is a module, or one of several."""
    return isinstance(term, Value) and all(is_layer(one) for one, _ in options(term))


def container_kind(vm: Machine, term: object) -> str:
    """`list` for a ModuleList or Sequential, `dict` for a ModuleDict, and else ""."""
    if not isinstance(term, Instance):
        return ""
    return "list" if term.is_a(vm, LIST) else "dict" if term.is_a(vm, MAPPING) else ""


def entries(container: Instance) -> Entries:
    """What a module container holds, in order."""
    held = members(container)
    kept = {id(one) for value in held.values for one, _ in options(value)}
    named = {name: present(value) for name, value in container.attrs.items() if id(options(value)[0][0]) in kept}
    return Entries(named, held.exact and len(named) == len(held.values))


def layer_name(module: Instance) -> str:
    """The name of the torch.nn class whose `forward` this module runs, or ""."""
    bases = module.cls.mro if isinstance(module.cls, Class) else [module.cls]
    name = next((base.name for base in bases if isinstance(base, External) and base.name.startswith("torch.nn.")), "")
    return name.removeprefix("torch.nn.")


def is_data(value: Value) -> bool:
    """Whether it is certainly a value, rather than something to call or look names up in."""
    if isinstance(value, OneOf):
        return all(is_data(one) for one, _ in value.options)
    if isinstance(value, Instance):
        return not is_layer(value) and not (
            isinstance(value.cls, Class) and value.cls.where.piece.bindings.get("__call__")
        )
    if isinstance(value, Opaque):
        return value.name.startswith(("logging.", "numpy.", "re.", "torch.device", "torch.finfo"))
    if isinstance(value, Plain):
        return value.type is not None or value.label.startswith("args")
    return isinstance(value, (Const, Seq, Dict, Tensor)) or value_type(value) != ANY


def is_left_open(value: Value, depth: int = 0) -> bool:
    """Whether it is a setting, or a number worked out from some. It is taken to have the type that its uses need."""
    if isinstance(value, Seq) and depth < FAST.script_nesting:
        return any(is_left_open(item, depth + 1) for item in dict.fromkeys(value.content.values))
    return isinstance(value, OneOf) or (isinstance(value, Plain) and not isinstance(value, Made))


def enum_type(vm: Machine, cls: Value, node: ast.AST) -> Type:
    """An enum is taken to have the type of its values."""
    is_enum = isinstance(cls, EnumClass)
    return _only([value_type(member) for member in cls.iterate(vm, node, "for").values]) if is_enum else ANY


def value_type(value: Value, depth: int = 0) -> Type:
    """The type that TorchScript infers from a Python value."""
    if isinstance(value, Const):
        return of_constant(value.value)
    if isinstance(value, Tensor):
        return TENSOR if value.kind is Kind.TENSOR else INT if type(value.value) is int else ANY
    if isinstance(value, OneOf):
        return _only([value_type(one, depth) for one, _ in value.options])
    if isinstance(value, Opaque):
        is_float = value.name in _FLOAT64 and all(value_type(one) in (INT, FLOAT) for one in value.made_by.values())
        return DEVICE if value.name == "torch.device" else FLOAT if is_float else ANY
    if isinstance(value, Plain):
        return of_constant(value.type()) if value.type in (bool, int, float, str) and value.type else ANY
    if isinstance(value, Seq) and depth < FAST.script_nesting:  # `why_not_stored` records the gap.
        types = {item: _item_type(item, depth) for item in dict.fromkeys(value.content.values)}
        items = [types[item] for item in value.content.values]
        if value.kind == "tuple" and value.content.exact:
            return Type("tuple", tuple(items))
        return list_of(_only(items)) if value.kind == "list" else ANY
    if isinstance(value, Dict) and depth < FAST.script_nesting:
        keys = [ANY if key == ANY_KEY else of_constant(key) for key in value.table]
        return Type(
            "dict", (_only(keys), _only([_item_type(item, depth) for item in dict.fromkeys(value.table.values())]))
        )
    name = value.name if isinstance(value, External) else ""
    return DTYPE if name in _DTYPES else INT if name in _ENUMS else ANY


def _item_type(item: Value, depth: int) -> Type:
    """A None inside a container is mostly a default that a real configuration replaces."""
    found = value_type(item, depth + 1)
    return ANY if found == NONE else found


def _only(types: list[Type]) -> Type:
    return types[0] if len(set(types)) == 1 else ANY
