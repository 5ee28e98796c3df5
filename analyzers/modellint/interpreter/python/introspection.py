"""Builtins that look at or build objects: `isinstance`, `getattr`, `super`, `type`, `property`."""

import ast

from modellint.interpreter import (
    ANY,
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Bound,
    Call,
    Class,
    Const,
    Descriptor,
    External,
    Function,
    Instance,
    Items,
    Machine,
    OneOf,
    Partial,
    Plain,
    Seq,
    SourceModule,
    Super,
    Value,
    attribute_or,
    boolean,
    constant,
    join,
    present,
)  # fmt: skip
from modellint.interpreter.described import describe_class, each, handles, passes_through, returns
from modellint.interpreter.enums import Member
from modellint.interpreter.objects import text_key
from modellint.interpreter.operators import TypeUnion
from modellint.interpreter.provenance import chose, unmatched

passes_through("modellint.identity", "abc.abstractmethod", *each("typing", "final override no_type_check overload"))
returns(lambda: NONE, "builtins.object.__init__", "builtins.object.__init_subclass__", "builtins.print")
returns(lambda: Plain(int), *each("builtins", "id hash ord"))
returns(lambda: Plain(str), *each("builtins", "repr input chr"))
returns(lambda: UNKNOWN, "builtins.exec", "builtins.compile")


def classes_in(value: Value) -> list[Value]:
    if isinstance(value, TypeUnion):
        return [cls for member in value.members for cls in classes_in(member)]
    if isinstance(value, Seq) and value.kind == "tuple":
        return [cls for item in value.content.values for cls in classes_in(item)]
    return [External("builtins.NoneType") if value is NONE else value]


handles("typing.Union.__class_getitem__")(lambda vm, call: TypeUnion(call.arg(1)))
handles("typing.Optional.__class_getitem__")(lambda vm, call: TypeUnion(call.arg(1), NONE))


@handles("builtins.isinstance", "torch.jit.isinstance")
def _isinstance(vm: Machine, call: Call) -> Value:
    return call.arg(0).is_instance(vm, classes_in(call.arg(1)), call.node)


@handles("builtins.issubclass")
def _issubclass(vm: Machine, call: Call) -> Value:
    cls, classes = call.arg(0), classes_in(call.arg(1))
    if isinstance(cls, Class):
        return cls.inherits(vm, classes)
    if isinstance(cls, (Const, Function, Partial, Instance, Seq)):
        vm.fails("TypeError", call.node)
    return vm.library.is_subclass(cls.name, classes) if isinstance(cls, External) else Plain(bool)


@handles("builtins.callable")
def _callable(vm: Machine, call: Call) -> Value:
    value = call.arg(0)
    if isinstance(value, Instance):
        return boolean(value.lookup(vm, "__call__") is not None)
    if isinstance(value, (Function, Bound, Partial, Class, External)):
        return TRUE
    return FALSE if value.type_name() or value.runtime else Plain(bool)


@handles("inspect.isclass")
def _is_class(vm: Machine, call: Call) -> Value:
    return call.arg(0).is_instance(vm, [External("builtins.type")], call.node)


@handles("builtins.getattr")
def _getattr(vm: Machine, call: Call) -> Value:
    owner, name, default = call.arg(0), call.arg(1), call.get(2)
    if isinstance(name, OneOf):
        return name.each(vm, lambda one: _getattr(vm, call.with_args([owner, one, *call.args[2:]])))
    key = text_key(name)
    if key == ANY:
        vm.library.used_as_key(vm, name, owner, call.node)
        return any_attribute(vm, owner, name, call.node)
    if default is None:
        found = vm.attribute(owner, key, call.node)
        is_missing = found is UNKNOWN and isinstance(owner, SourceModule)
        return unmatched(vm, name, call.node) if is_missing else chose(vm, name, found)
    return chose(vm, name, attribute_or(vm, owner, key, default, call.node))


def any_attribute(vm: Machine, owner: Value, name: Value, node: ast.AST) -> Value:
    """An attribute whose name is not known."""
    if isinstance(owner, External):
        return External(f"{owner.name}.{ANY}", vm.where(node))
    if isinstance(owner, Instance) and ANY in owner.attrs:
        return present(owner.attribute(vm, ANY, node) or UNKNOWN)
    return Plain() if isinstance(owner, Plain) else UNKNOWN


@handles("builtins.hasattr")
def _hasattr(vm: Machine, call: Call) -> Value:
    owner, key = call.arg(0), text_key(call.arg(1))
    answer = None if key == ANY else owner.has_attribute(vm, key, call.node)
    return owner.derive(("hasattr", key), bool) if answer is None and isinstance(owner, Plain) else boolean(answer)


@handles("builtins.setattr")
def _setattr(vm: Machine, call: Call) -> Value:
    call.arg(0).set_attribute(vm, text_key(call.arg(1)), call.arg(2), call.node)
    return NONE


@handles("builtins.object.__setattr__")
def store(vm: Machine, call: Call) -> Value:
    if isinstance(owner := call.arg(0), Instance):
        owner.store(vm, text_key(call.arg(1)), call.arg(2), call.node)
    return NONE


@handles("builtins.object.__getattribute__")
def stored_attribute(vm: Machine, call: Call) -> Value:
    owner, key = call.arg(0), text_key(call.arg(1))
    if not isinstance(owner, Instance) or key == ANY:
        return UNKNOWN
    if key in owner.attrs or key in ("__dict__", "__class__") or owner.lookup(vm, key):
        return vm.attribute(owner, key, call.node)
    return vm.impossible("AttributeError", call.node)


@handles("builtins.object.__new__")
def _new(vm: Machine, call: Call) -> Value:
    cls = call.arg(0)
    return Instance(vm, cls, call.node) if isinstance(cls, (Class, External)) else UNKNOWN


@handles("builtins.delattr", "builtins.object.__delattr__")
def _delattr(vm: Machine, call: Call) -> Value:
    call.arg(0).delete_attribute(vm, text_key(call.arg(1)), call.node)
    return NONE


@handles("builtins.super")
def _super(vm: Machine, call: Call) -> Value:
    function = vm.frame.function
    after = call.get(0) or (function and function.owner)
    receiver = call.get(1) or vm.frame.receiver
    if not isinstance(after, Class) and function is not None:
        after = function.owner
    return Super(after, receiver) if isinstance(after, Class) and receiver is not None else UNKNOWN


@handles("builtins.type")
def _type(vm: Machine, call: Call) -> Value:
    value = call.arg(0)
    if len(call.args) == 3:
        cls = Class(vm, constant(value, "<class>"), classes_in(call.args[1]), call.node)
        cls.attrs.update({str(key): item for key, item in (call.args[2].keywords(vm, call.node) or {}).items()})
        return cls
    if isinstance(value, (Instance, Member)):
        return value.cls
    if isinstance(value, OneOf):
        return join([_type(vm, call.with_args([option])) for option, _ in value.options])
    name = value.type_name()
    return External(name) if name else Plain()


@handles("builtins.type.__subclasses__")
def _subclasses(vm: Machine, call: Call) -> Value:
    found = vm.world.registrations.subclasses(vm, cls) if isinstance(cls := call.arg(0), Class) else None
    return UNKNOWN if found is None else Seq(vm, "list", Items(tuple(found)), call.node)


@handles("builtins.type.__call__")
def _make(vm: Machine, call: Call) -> Value:
    return cls.make(vm, call.with_args(call.args[1:])) if isinstance(cls := call.arg(0), Class) else UNKNOWN


describe_class("abc.ABCMeta", "builtins.type")
handles("builtins.type.__new__")(lambda vm, call: vm.heap.notes.get("class being made", UNKNOWN))


@handles("builtins.type.__name__", "builtins.type.__qualname__")
def _name_of(vm: Machine, call: Call) -> Value:
    value = call.arg(0)
    return Const(value.name.rpartition(".")[2]) if isinstance(value, External) else Plain(str)


@handles("builtins.property", "functools.cached_property")
def _property(vm: Machine, call: Call) -> Value:
    return Descriptor("property", call.arg(0, "fget"), call.get(1, "fset"))


@handles("builtins.property.setter")
def _setter(vm: Machine, call: Call) -> Value:
    old = call.arg(0)
    return Descriptor("property", old.function, call.arg(1)) if isinstance(old, Descriptor) else UNKNOWN


handles("builtins.property.deleter")(lambda vm, call: call.arg(0))
handles("builtins.staticmethod")(lambda vm, call: Descriptor("staticmethod", call.arg(0)))
handles("builtins.classmethod")(lambda vm, call: Descriptor("classmethod", call.arg(0)))
handles("typing.cast", "torch.jit.annotate")(lambda vm, call: call.arg(1))


@handles("types.MethodType", "builtins.function.__get__")
def _bind_by_hand(vm: Machine, call: Call) -> Value:
    return Bound(call.arg(0), call.arg(1), vm.where(call.node))
