"""Read and set attributes. A module keeps only those that have a TorchScript type."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, TypeGuard

from modellint.interpreter import (
    UNKNOWN,
    Bound,
    Class,
    Const,
    Descriptor,
    External,
    Function,
    Instance,
    OneOf,
    Plain,
    Seq,
    SourceModule,
    Value,
    may_be_absent,
    options,
)  # fmt: skip
from modellint.interpreter.enums import EnumClass
from modellint.libraries.torch import names
from modellint.lint.references import assignments, classes_of
from modellint.models.stock_layers import stock_name
from modellint.syntax.nodes import callee_name, walk
from modellint.tools.torchscript.compiler.annotations import class_annotation, declared_type, is_final, listed_in
from modellint.tools.torchscript.compiler.heap import container_kind, entries, enum_type, is_data, is_module, value_type
from modellint.tools.torchscript.compiler.overloads import parsed
from modellint.tools.torchscript.compiler.storage import why_not_stored
from modellint.tools.torchscript.compiler.terms import Method, Term, type_of
from modellint.tools.torchscript.compiler.types import (
    ANY,
    BOOL,
    DEVICE,
    DTYPE,
    FLOAT,
    INT,
    NUMBERS,
    STR,
    TENSOR,
    Type,
    accepts,
    optional,
)

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body

_OWN_FIELDS = {(TENSOR, "dtype"): DTYPE, (DEVICE, "type"): STR, (DEVICE, "index"): optional(INT)}
_EAGER_ONLY = frozenset({
    "__class__", "__dict__", "_buffers", "_modules", "_parameters", "add_module", "apply", "cuda", "eval",
    "load_state_dict", "parameters", "register_buffer", "requires_grad_", "state_dict", "to", "train",
})  # fmt: skip


def read_attribute(body: Body, node: ast.Attribute) -> Term:
    vm, name = body.vm, node.attr
    owner = body.evaluate(node.value)
    if _is_lost_field(body, node):
        body.reject("field-lost", node, body.stored_at(node.value), name=name)
        return ANY
    if isinstance(owner, Instance):
        return attribute_of(body, owner, name, node)
    if isinstance(owner, (External, SourceModule)):
        value = owner.attribute(vm, name, node) or UNKNOWN
        return value_type(value) if is_data(value) or value is UNKNOWN or isinstance(value, Plain) else value
    if isinstance(owner, Class):
        if isinstance(owner, EnumClass) and name in owner.members_of(vm):
            return enum_type(vm, owner, node)
        if isinstance(member := owner.lookup(vm, name), Const):
            body.reject("global-value", node, None, member, name=vm.where(node).text)
            return ANY
        return Method(owner, name)
    found = type_of(owner)
    if found in (INT, FLOAT, STR) and name in ("value", "name"):  # Of a member of an enum.
        return found if name == "value" else STR
    if found.kind in ("optional", "None"):
        body.reject("maybe-none" if found.kind == "optional" else "none-used", node.value, body.stored_at(node.value))
        return ANY
    if (found, name) in _OWN_FIELDS:
        return _OWN_FIELDS[found, name]
    if found == TENSOR and (written := names.tensor_fields().get(name)):
        return parsed(written)
    lacking = names.tensor_fields() if found == TENSOR else ("count", "index") if found.kind == "tuple" else ()
    is_foreign = found == TENSOR and name[0] != "_" and name not in names.tensor_members() and node not in body.callees
    if name in lacking or is_foreign or found in (DTYPE, *NUMBERS):
        body.reject("no-member", node, name=name, given=str(found))
        return ANY
    if found == Type("tuple", (TENSOR, TENSOR)) and name in ("values", "indices"):
        return TENSOR
    return ANY if owner == ANY and node not in body.callees else Method(owner, name)


def _is_lost_field(body: Body, node: ast.Attribute) -> bool:
    """A stored named tuple or attribute dict becomes a plain one, and an object loses its class attributes."""
    if not (isinstance(node.value, ast.Attribute) and (holder := body.module_at(node.value.value))):
        return False
    held = holder.attrs.get(node.value.attr)
    if not isinstance(held, Instance) or is_module(held) or node in body.callees or why_not_stored(body.vm, held):
        return False
    if body.is_declared(holder, node.value.attr):
        return False
    return held.payload is not None or (
        node.attr not in held.attrs and isinstance(held.lookup(body.vm, node.attr), Const)
    )


def attribute_of(body: Body, owner: Instance, name: str, node: ast.expr) -> Term:
    vm = body.vm
    if not is_module(owner):
        return ANY
    if name.startswith("__") and not name.endswith("__"):
        body.reject("private-name", node, name=name)
        return ANY
    if name == "training":
        return BOOL
    if name in owner.attrs and name not in _EAGER_ONLY:
        return _stored(body, owner, name, node)
    if container_kind(vm, owner) and name in (held := entries(owner).table):
        return body.term_of(held[name])
    member = owner.lookup(vm, name)
    if isinstance(member, Function):
        return Bound(member, owner)
    if name in _EAGER_ONLY:
        body.reject("eager-only-member", node, name=name)
    elif isinstance(member, Descriptor) and member.kind != "method":
        return _descriptor(body, owner, member, node)
    elif member is None and stock_name(owner) and name in names.layer_members():
        return Method(owner, name) if node in body.callees else body.excused(ANY)
    elif member is None:
        _missing(body, owner, name, node)
    elif is_final(vm, owner, name):
        return _constant(body, member)
    elif isinstance(owner.cls, Class) and _is_class_data(body, owner.cls, name, member):
        body.reject("class-attribute", node, None, owner, name=name)
    else:
        return Method(owner, name)
    return ANY


def _is_class_data(body: Body, cls: Class, name: str, member: Value) -> bool:
    is_own = any(isinstance(base, Class) and base.own(body.vm, name) for base in cls.mro)
    return is_own and (isinstance(member, External) or is_data(member) or is_module(member))


def _descriptor(body: Body, owner: Instance, member: Descriptor, node: ast.expr) -> Term:
    if member.kind == "staticmethod":
        return member.function
    if member.kind == "property" and isinstance(member.function, Function):
        signature = body.compiler.compile(member.function, owner, body.vm.where(node))
        return ANY if signature is None else body.excused(signature.result)
    return ANY


def _stored(body: Body, owner: Instance, name: str, node: ast.expr) -> Term:
    vm, value = body.vm, owner.attrs[name]
    if listed_in(vm, owner, "__jit_ignored_attributes__", name):
        return ANY
    if may_be_absent(value) and body.depth and not body.is_unsure:
        _sometimes_missing(body, owner, name, node)
    if body.is_declared(owner, name):
        annotation = class_annotation(owner, name) or node
        return found if (found := declared_type(None, annotation)).is_known else declared_type(vm, annotation)
    if name == "bias" and _is_convolution(owner):
        return optional(TENSOR)  # As torch annotates it, whatever it holds.
    if is_inherited(owner, name):
        return TENSOR if name == "weight" and value_type(value) == TENSOR else body.excused(ANY)
    if is_final(vm, owner, name) and not is_module(value):
        return _constant(body, value)
    refused = False
    for option, conditions in options(value):
        if name in owner.stores and vm.allows(conditions) and (why := why_not_stored(vm, option)):
            store = owner.stores[name]
            fact = body.reject("unscriptable-attribute", store, {"used": vm.where(node)}, option, name=name, what=why)
            fact.where.conditions += conditions
            fact.owner, refused = owner, True
    return ANY if refused else body.term_of(value)


def _is_convolution(owner: Instance) -> bool:
    return isinstance(owner.cls, External) and owner.cls.name.startswith("torch.nn.Conv")


def _constant(body: Body, value: Value) -> Term:
    """A list that is declared constant becomes a tuple."""
    if isinstance(value, Seq) and value.content.exact:
        return Type("tuple", tuple(type_of(body.term_of(item)) for item in value.content.values))
    return value if isinstance(value, Const) else body.term_of(value)


def is_inherited(owner: Instance, name: str) -> bool:
    """Whether the constructor of a torch.nn layer set it, which converts its arguments in ways not modelled here."""
    store = owner.stores.get(name)
    is_by_call = store is None or (isinstance(store.node, ast.Call) and not _registers(store.node))
    return is_by_call and stock_name(owner) is not None


def _missing(body: Body, owner: Instance, name: str, node: ast.expr) -> None:
    """One that the class never sets may be added from outside, unless the line can do without running."""
    if owner.unlisted(body.vm) is not None or body.is_unsure or not isinstance(owner.cls, Class):
        return
    classes = classes_of(owner)
    methods = [piece for cls in classes for piece in cls.members or [cls] if name in piece.references.strings]
    keys = [key for piece in methods for call in walk(piece.tree()) if _registers(call) for key in call.args[:1]]
    is_set = assignments(owner.where, f"self.{name}", classes) or any(getattr(k, "value", None) == name for k in keys)
    is_unneeded = body.flag is not None or (body.depth > 0 and isinstance(owner.where.node, ast.Call))
    if (is_set or is_unneeded) and _is_fully_built(owner):
        body.reject("missing-attribute", node, name=name, cls=owner.class_name)


def _registers(node: ast.AST) -> TypeGuard[ast.Call]:
    return callee_name(node) in ("add_module", "register_module", "register_buffer", "register_parameter")


def _is_fully_built(owner: Instance) -> bool:
    """Whether it has all that its constructors set unconditionally. If not, they were not followed to their end."""
    for base in owner.cls.mro if isinstance(owner.cls, Class) else ():
        pieces = base.piece.bindings.get("__init__", ()) if isinstance(base, Class) and base.piece else ()
        for statement in (line for piece in pieces for node in piece.tree() for line in getattr(node, "body", ())):
            match statement:
                case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self"), attr=name)]):
                    if name not in owner.stores and not name.startswith("__"):
                        return False
    return True


def _sometimes_missing(body: Body, owner: Instance, name: str, node: ast.expr) -> None:
    value = owner.attrs[name]
    if isinstance(value, OneOf) and len(value.options) == 1 and len(conditions := value.options[0][1]) == 1:
        fact = body.reject("missing-attribute", node, body.stored_at(node), name=name, cls=owner.class_name)
        fact.where.conditions += (conditions[0]._replace(holds=not conditions[0].holds, note=""),)


def assign_attribute(body: Body, target: ast.Attribute, given: Type, statement: ast.AST) -> None:
    vm, name = body.vm, target.attr
    owner = body.evaluate(target.value)
    if owner == TENSOR:
        body.reject("tensor-field-set", statement, name=name)
    if not isinstance(owner, Instance) or not is_module(owner) or body.is_unsure:
        return
    if name not in owner.attrs:
        if owner.lookup(vm, name) is None and owner.unlisted(vm) is None and _is_fully_built(owner):
            body.reject("new-attribute", statement, name=name)
    elif is_final(vm, owner, name):
        body.reject("constant-set", statement, name=name)
    elif not body.is_declared(owner, name) and name in owner.stores and not is_inherited(owner, name):
        kept = value_type(owner.attrs[name])
        if (
            kept.is_known
            and not isinstance(owner.attrs[name], OneOf)
            and (given == TENSOR != kept or not accepts(kept, given))
        ):
            words = {"name": name, "first": str(kept), "second": str(given)}
            body.reject("attribute-type", statement, {"stored": owner.stores[name]}, None, **words)
