"""Classes that the standard library writes for you: dataclasses, named tuples, enums and namespaces."""

import ast
from collections.abc import Hashable

from modellint.interpreter import (
    ANY,
    NONE,
    UNKNOWN,
    Call,
    Class,
    Const,
    Descriptor,
    Dict,
    External,
    Instance,
    Items,
    Machine,
    Plain,
    Seq,
    Value,
    boolean,
    constant,
    instantiate,
)  # fmt: skip
from modellint.interpreter.described import alias, describe_class, handles, returns
from modellint.interpreter.enums import ENUM, Auto
from modellint.interpreter.objects import Opaque, python_or
from modellint.syntax.nodes import dotted

DATACLASS = External("dataclasses.<dataclass>")

alias(r"(?:attrs?\.(?:define|frozen|dataclass)|pydantic\.dataclasses\.dataclass)", "dataclasses.dataclass")
alias(r"enum\.EnumType", "enum.EnumMeta")
describe_class("enum.EnumMeta", "builtins.type", "collections.abc.Iterable")
describe_class(ENUM)
describe_class("enum.Flag", ENUM)
describe_class("enum.ReprEnum", ENUM)
describe_class("enum.StrEnum", "builtins.str", "enum.ReprEnum")
describe_class("enum.IntEnum", "builtins.int", "enum.ReprEnum")
describe_class("enum.IntFlag", "builtins.int", "enum.ReprEnum", "enum.Flag")
describe_class(DATACLASS.name, closed=True)
describe_class("typing.NamedTuple", "builtins.tuple", closed=True)
describe_class("types.SimpleNamespace", closed=True)
describe_class("argparse.Namespace", closed=True)
returns(lambda: Auto(int), "enum.auto")


def fields(cls: Class | External) -> dict[str, ast.expr | None]:
    """The annotated names of a class and its bases, in the order of the generated `__init__`, with the annotations."""
    found: dict[str, ast.expr | None] = {}
    for base in reversed(cls.mro if isinstance(cls, Class) else []):
        if not isinstance(base, Class):
            continue
        if base.piece is not None:
            found |= _annotated([node for part in base.piece.members if part.kind == "other" for node in part.tree()])
        elif isinstance(base.where.node, ast.ClassDef):
            found |= _annotated(base.where.node.body)
        else:
            found |= dict.fromkeys(python_or(base.attrs.get("_fields"), ()))
    return found


def _annotated(body: list[ast.stmt]) -> dict[str, ast.expr]:
    lines = [line for line in body if isinstance(line, ast.AnnAssign) and not _is_marked(line.annotation, "ClassVar")]
    return {line.target.id: line.annotation for line in lines if isinstance(line.target, ast.Name)}


def _is_marked(annotation: ast.expr | None, mark: str) -> bool:
    outermost = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    return outermost is not None and dotted(outermost).rpartition(".")[2] == mark


@handles("dataclasses.dataclass")
def _dataclass(vm: Machine, call: Call) -> Value:
    cls = call.get(0)
    if cls is None:
        return External("modellint.identity" if constant(call.get(None, "init")) is False else "dataclasses.dataclass")
    if isinstance(cls, Class) and cls.own(vm, "__init__") is None:
        cls.set_attribute(vm, "__init__", vm.library.member(DATACLASS.name, "__init__") or UNKNOWN, call.node)
        cls.set_attribute(vm, "__dataclass_fields__", Plain(dict), call.node)
        if cls.own(vm, "__eq__") is None:
            cls.set_attribute(vm, "__eq__", vm.library.member(DATACLASS.name, "__eq__") or UNKNOWN, call.node)
    return cls


handles(f"{DATACLASS.name}.__eq__")(lambda vm, call: _equal(call.arg(0), call.arg(1)))


def _equal(record: Value, other: Value) -> Value:
    may_equal = not isinstance(other, Const)
    return boolean(True if record is other else None if may_equal else False)


def _default(vm: Machine, record: Instance, name: str, call: Call) -> Value:
    value = None if call.more else record.lookup(vm, name)
    if isinstance(value, Opaque) and value.name == "dataclasses.field":
        factory = value.made_by.get(None, "default_factory")
        value = vm.call(factory, call.node) if factory else value.made_by.get(None, "default")
    return call.rest or Plain(label=name) if value is None or isinstance(value, Descriptor) else value


def _is_positional(vm: Machine, record: Instance, name: str) -> bool:
    declared = record.lookup(vm, name)
    options = declared.made_by.kwargs if isinstance(declared, Opaque) else {}
    return constant(options.get("init"), True) and not constant(options.get("kw_only"))


def _arguments(vm: Machine, record: Instance, call: Call) -> dict[str, Value]:
    """The value of each field, and any other keywords."""
    names = fields(record.cls)
    given = dict(zip((name for name in names if call.args[1:] and _is_positional(vm, record, name)), call.args[1:]))
    given |= call.kwargs
    return {name: given.get(name) or _default(vm, record, name, call) for name in names} | given


@handles(f"{DATACLASS.name}.__init__")
def initialise_dataclass(vm: Machine, call: Call) -> Value:
    if isinstance(record := call.arg(0), Instance):
        names, values = fields(record.cls), _arguments(vm, record, call)
        passed_on = [values.pop(name) for name, annotation in names.items() if _is_marked(annotation, "InitVar")]
        for name, value in values.items():
            record.store(vm, name, value, call.node)
        if completion := record.lookup(vm, "__post_init__"):
            others = {name: value for name, value in values.items() if name not in names}
            completion.bind(vm, record, record.cls, call.node).call(vm, Call(passed_on, others, call.node))
    return NONE


@handles("typing.NamedTuple.__init__")
def _initialise_tuple(vm: Machine, call: Call) -> Value:
    if isinstance(record := call.arg(0), Instance):
        values = _arguments(vm, record, call)
        for name, value in values.items():
            record.store(vm, name, value, call.node)
        record.payload = Seq(vm, "tuple", Items(tuple(values.values())))
    return NONE


@handles("dataclasses.is_dataclass")
def _is_dataclass(vm: Machine, call: Call) -> Value:
    subject, mark = call.arg(0), "__dataclass_fields__"
    is_marked = isinstance(subject, (Class, Instance)) and subject.lookup(vm, mark) is not None
    return boolean(is_marked or subject.has_attribute(vm, mark, call.node))


@handles("collections.namedtuple", "typing.NamedTuple")
def _namedtuple(vm: Machine, call: Call) -> Value:
    listed = call.arg(1, "field_names")
    if isinstance(text := constant(listed), str):
        names = text.replace(",", " ").split()
    else:
        entries = listed.iterate(vm, call.node, "list").values
        names = [constant(e.content.values[0] if isinstance(e, Seq) and e.content.values else e) for e in entries]
    if not all(isinstance(name, str) for name in names):
        return UNKNOWN
    cls = Class(vm, str(constant(call.get(0, "typename"), ANY)), [External("typing.NamedTuple")], call.node)
    cls.attrs["_fields"] = Seq(vm, "tuple", Items(tuple(map(Const, names))))
    defaults = call.get(None, "defaults")
    if isinstance(defaults, Seq):
        cls.attrs.update(zip(reversed(names), reversed(defaults.content.values)))
    return cls


@handles("dataclasses.replace", "typing.NamedTuple._replace")
def _replace(vm: Machine, call: Call) -> Value:
    record = call.arg(0)
    if not isinstance(record, Instance):
        return record
    kept = {name: record.attrs[name] for name in fields(record.cls) if name in record.attrs}
    return instantiate(vm, record.cls, Call([], kept | call.kwargs, call.node))


@handles("dataclasses.asdict", "typing.NamedTuple._asdict")
def _as_dict(vm: Machine, call: Call, around: tuple[Value, ...] = ()) -> Value:
    record = call.arg(0)
    if not isinstance(record, Instance):
        return Plain(dict)
    names = fields(record.cls) or record.attrs
    table: dict[Hashable, Value] = {name: record.attrs[name] for name in names if name in record.attrs}
    for name, value in table.items() if record.payload is None else ():
        if isinstance(value, Instance) and value not in around and value.lookup(vm, "__dataclass_fields__"):
            vm.spend()
            table[name] = _as_dict(vm, call.with_args([value]), (*around, record))
    return Dict(vm, table, call.node)


@handles("types.SimpleNamespace.__init__", "argparse.Namespace.__init__")
def store_keywords(vm: Machine, call: Call) -> Value:
    for name, value in (call.kwargs | ({ANY: Plain()} if call.more else {})).items():
        call.arg(0).set_attribute(vm, name, value, call.node)
    return NONE
