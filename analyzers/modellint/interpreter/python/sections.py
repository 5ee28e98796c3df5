"""Dicts whose keys are attributes too, as config libraries make them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable
from typing import ClassVar

from modellint.interpreter import ANY, NONE, Call, Const, Dict, Instance, Items, Machine, Plain, Seq, Value, present
from modellint.interpreter.described import describe_class, handles
from modellint.interpreter.objects import payload
from modellint.interpreter.python.collections import fill


class Section(Dict):
    """`kind` is its described class. A dict that is put in becomes a section too."""

    __slots__ = ("kind", "parent")
    sequence: ClassVar[type[Seq]] = Seq
    """What a list that is put in becomes."""

    def __init__(self, vm: Machine, kind: str, parent: Section | None = None) -> None:
        super().__init__(vm, {})
        self.kind = kind
        self.parent = parent

    def like(self, vm: Machine, parent: Section | None) -> Section:
        return type(self)(vm, self.kind, parent)

    def adopt(self, vm: Machine, value: Value, depth: int = 0) -> Value:
        """A copy of the dicts and lists in `value`, for a place in this section."""
        if depth > 50:
            return value
        if isinstance(value, Dict):
            vm.spend()
            child = self.like(vm, self)
            child.table.update({key: child.adopt(vm, item, depth + 1) for key, item in value.table.items()})
            return child
        if isinstance(value, Seq) and value.kind != "set":
            vm.spend(len(value.content.values) // 4)
            items = tuple(self.adopt(vm, item, depth + 1) for item in value.content.values)
            copy = self.sequence(vm, value.kind, Items(items, value.content.exact))
            copy.where = value.where
            return copy
        return value

    def put(self, vm: Machine, key: Hashable, value: Value) -> None:
        super().put(vm, key, self.adopt(vm, value) if type(value) in (Dict, Seq) else value)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if method := vm.library.method_of(self, self.kind, name):
            return method
        found = self.find(vm, Const(name), node)
        return Plain(label=name) if found is None else present(found)

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        return hasattr(dict, name) or self.contains(vm, Const(name), node).truth(vm, node)

    def set_attribute(self, vm: Machine, name: str, value: Value, node: ast.AST) -> None:
        self.put(vm, name, value)

    def delete_attribute(self, vm: Machine, name: str, node: ast.AST) -> None:
        self.delete_item(vm, Const(name), node)

    def type_name(self) -> str:
        return self.kind

    def copied(self, vm: Machine) -> Section:
        """What `deepcopy` gives."""
        copy = self.like(vm, self.parent)
        copy.table.update({key: copy.adopt(vm, item) for key, item in self.table.items()})
        return copy


def merge(vm: Machine, target: Dict, source: Value, replaces: str = "") -> None:
    """Key by key, at every depth. A dict that holds the key `replaces` takes the place of the old one instead."""
    if not isinstance(source := payload(source), Dict):
        if source is not NONE:
            target.put(vm, ANY, Plain())
        return
    vm.spend()
    for key, value in list(source.table.items()):
        old = target.table.get(key)
        if isinstance(value, Dict) and replaces in value.table:
            target.put(vm, key, Dict(vm, {name: item for name, item in value.table.items() if name != replaces}))
        elif isinstance(old, Dict) and isinstance(value, Dict):
            merge(vm, old, value, replaces)
        else:
            target.put(vm, key, target.adopt(vm, value) if isinstance(target, Section) else value)


def merge_at(vm: Machine, target: Dict, dotted: str, value: Value) -> None:
    """`merge`, of a value that belongs under a key such as `model.head`. The empty key is the top."""
    for name in reversed(dotted.split(".") if dotted else []):
        value = Dict(vm, {name: value})
    merge(vm, target, value)


def plain(vm: Machine, value: Value) -> Value:
    """With ordinary dicts in place of sections."""
    if isinstance(value, Section):
        vm.spend()
        return Dict(vm, {key: plain(vm, item) for key, item in value.entries(vm).items()})
    if isinstance(value, Seq) and value.kind == "list":
        copy = Seq(vm, "list", Items(tuple(plain(vm, item) for item in value.content.values), value.content.exact))
        copy.where = value.where
        return copy
    return value


SectionMethod = Callable[[Machine, Section, Call], Value | None]


def section_method(*names: str) -> Callable[[SectionMethod], SectionMethod]:
    """It also serves instances of a subclass in source."""

    def register(method: SectionMethod) -> SectionMethod:
        def handler(vm: Machine, call: Call) -> Value:
            own = payload(call.arg(0))
            is_section = isinstance(own, Section)
            return (method(vm, own, call.with_args(call.args[1:])) or NONE) if is_section else Plain()  # type: ignore[arg-type]

        handles(*names)(handler)
        return method

    return register


def describe_section(name: str, base: str = "builtins.dict", make: type[Section] = Section) -> None:
    """Calling the class copies a dict. Its usual methods are described too."""
    describe_class(name, base)

    @handles(name)
    def construct(vm: Machine, call: Call) -> Value:
        section = make(vm, name)
        keywords = {key: value for key, value in call.kwargs.items() if key != "new_allowed"}
        return fill(vm, section, call.get(0), Call([], keywords, call.node, more=call.more))

    @handles(f"{name}.__init__")
    def initialise(vm: Machine, call: Call) -> Value:
        if isinstance(owner := call.arg(0), Instance):
            owner.payload = construct(vm, call.with_args(call.args[1:]))
        return NONE

    @section_method(f"{name}.__getattr__")
    def read(vm: Machine, own: Section, call: Call) -> Value | None:
        return own.attribute(vm, call.args[0].value, call.node) if isinstance(call.args[0], Const) else Plain()

    section_method(f"{name}.__setattr__")(lambda vm, own, call: own.set_item(vm, call.arg(0), call.arg(1), call.node))
    section_method(f"{name}.copy", f"{name}.clone")(lambda vm, own, call: own.copied(vm))
    section_method(f"{name}.to_dict")(lambda vm, own, call: plain(vm, own))
