"""Tests. TorchScript drops a branch only for a few kinds of test that it can decide from types and constants."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Literal, NamedTuple

from modellint.interpreter import FALSE, TRUE, Class, Const, External, Instance, OneOf, Plain, Value, constant, options
from modellint.models.layers import is_layer_class
from modellint.tools.torchscript.compiler.annotations import declared_type, is_final
from modellint.tools.torchscript.compiler.attributes import is_inherited
from modellint.tools.torchscript.compiler.heap import is_module
from modellint.tools.torchscript.compiler.terms import Term, type_of
from modellint.tools.torchscript.compiler.types import ANY, BOOL, NONE, Type, present
from modellint.tools.torchscript.facts import Flag
from modellint.tools.tracing.lookups import is_function

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body

Kind = Literal["true", "false", "dynamic", "setup", "unknown"]
"""`setup` is decided while compiling, by settings that the source leaves open. `unknown` may be any of the others."""
_OPPOSITE: dict[Kind, Kind] = {"true": "false", "false": "true"}
_CLASS_KINDS = {"Tensor", "int", "float", "bool", "str", "list", "tuple", "dict"}


class Test(NamedTuple):
    kind: Kind
    if_true: dict[str, Type] = {}  # noqa: RUF012
    if_false: dict[str, Type] = {}  # noqa: RUF012
    flag: Flag | None = None
    flag_value: bool = False
    """The value that the test has for as long as the flag keeps its own."""

    def negated(self) -> Test:
        return Test(_OPPOSITE.get(self.kind, self.kind), self.if_false, self.if_true, self.flag, not self.flag_value)


def _decided(truth: bool) -> Test:
    return Test("true" if truth else "false")


def compile_test(body: Body, node: ast.expr) -> Test:
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return compile_test(body, operand).negated()
        case ast.BoolOp(op=operator, values=operands):
            return _chain(body, operands, is_or=isinstance(operator, ast.Or))
        case ast.Compare(left=left, ops=[ast.Is() | ast.IsNot() as sign], comparators=[ast.Constant(value=None)]):
            test = _is_none(body, left)
            return test if isinstance(sign, ast.Is) else test.negated()
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() as sign], comparators=[ast.Constant(value=None)]) if (
            _stored(body, left)
        ):
            body.evaluate(node)
            test = _is_none(body, left)  # What it becomes once mended.
            return test if isinstance(sign, ast.Eq) else test.negated()
        case ast.Call(func=ast.Name() | ast.Attribute() as function) if name := body.external_name(function):
            match name, node.args:
                case "torch.jit.is_scripting" | "torch._jit_internal.is_scripting", _:
                    return Test("true")
                case "builtins.isinstance" | "torch.jit.isinstance", [subject, classes]:
                    return _is_instance(body, subject, classes)
                case "builtins.isinstance" | "torch.jit.isinstance", _:
                    return Test("unknown")
                case "builtins.hasattr", [subject, ast.Constant(value=str(attribute))]:
                    return _has_attribute(body, subject, attribute)
    return _truth(body, node)


def _chain(body: Body, operands: list[ast.expr], *, is_or: bool) -> Test:
    """Every operand is compiled, even after one that decides the whole. `or` is worked out as a negated `and`."""
    tests: list[Test] = []
    known: dict[str, Type] = {}
    for operand in operands:
        body.scope.blocks.append(dict(known))
        body.depth += bool(tests)
        test = compile_test(body, operand)
        body.depth -= bool(tests)
        body.scope.blocks.pop()
        tests.append(test.negated() if is_or else test)
        known |= tests[-1].if_true
    kinds = {test.kind for test in tests}
    order: tuple[Kind, ...] = ("false", "unknown", "setup", "dynamic", "true")
    flag = next((test.flag for test in tests if test.flag and not test.flag_value), None)
    whole = Test(next(kind for kind in order if kind in kinds), known, {}, flag)
    return whole.negated() if is_or else whole


def _is_none(body: Body, node: ast.expr) -> Test:
    if stored := _stored(body, node):
        owner, name, value = stored
        if is_inherited(owner, name):
            return Test("setup")
        if not body.is_declared(owner, name) and (isinstance(value, OneOf) or value.type_name() is None):
            answer = value.is_none(body.vm, node)
            if answer not in (TRUE, FALSE):
                return Test("setup" if isinstance(value, (OneOf, Plain)) else "unknown")
    term = body.evaluate(node)
    if is_function(term):
        body.reject("function-tested", node, body.stored_at(node), term if isinstance(term, Value) else None)
        return Test("setup")
    if is_module(term):
        return Test("false")
    found = type_of(term)
    body.note_tested(node, body.vm.where(node))
    if found.kind == "optional":
        return Test("dynamic", if_false={node.id: present(found)} if isinstance(node, ast.Name) else {})
    return Test("unknown") if found == ANY else _decided(found == NONE)


def _is_instance(body: Body, subject: ast.expr, classes: ast.expr) -> Test:
    term = body.evaluate(subject)
    nodes = classes.elts if isinstance(classes, ast.Tuple) else [classes]
    for node in nodes:
        name = body.external_name(node)
        if name.startswith(("torch.nn.Module", "torch.fx.", "collections.abc.")) and not name.endswith(
            ("List", "Dict")
        ):
            body.reject("class-in-isinstance", node)
            return Test("unknown")
    if isinstance(term, Instance):
        values = [body.vm.evaluate_or_unknown(node) for node in nodes]
        for node, cls in zip(nodes, values):
            if is_layer_class(cls) and body.compiler.lacks_class(cls):
                body.reject("class-in-isinstance", node)
                return Test("unknown")
        if term.cls in values:
            return Test("true")
        unrelated = (
            all(isinstance(one, (Class, External)) for one in values)
            and term.is_instance(body.vm, values, subject) is FALSE
        )
        return Test("false" if unrelated else "unknown")
    found = type_of(term)
    kinds = {_class_kind(body, node) for node in nodes}
    if found == ANY or not kinds <= _CLASS_KINDS:
        return Test("unknown")
    if found.kind == "optional":
        narrowed = {subject.id: present(found)} if isinstance(subject, ast.Name) else {}
        return Test("dynamic", narrowed) if present(found).kind in kinds else Test("unknown")
    return _decided(found.kind in kinds)


def _class_kind(body: Body, node: ast.expr) -> str:
    name = body.external_name(node)
    return name.removeprefix("builtins.") if name.startswith("builtins.") else declared_type(body.vm, node).kind


def _has_attribute(body: Body, subject: ast.expr, name: str) -> Test:
    owner = body.evaluate(subject)
    if not isinstance(owner, Instance):
        return Test("unknown")
    answer = owner.has_attribute(body.vm, name, subject)
    if answer is None:
        return Test("setup" if name in owner.attrs else "unknown")
    return Test("unknown") if answer and name not in owner.attrs else _decided(answer)


def _truth(body: Body, node: ast.expr) -> Test:
    term = body.value(node)
    body.tested_types[node] = type_of(term)
    body.note_tested(node, body.vm.where(node))
    if isinstance(term, Const) and isinstance(term.value, bool):
        return _decided(term.value)
    if _has_no_truth(body, term):
        reason = "function-tested" if is_function(term) else "no-truth-value"
        what = "a module" if is_module(term) else f"`{type_of(term)}`"
        reason = "tuple-tested" if type_of(term).kind == "tuple" else reason
        body.reject(reason, node, body.stored_at(node), term if isinstance(term, Value) else None, what=what)
        return _is_none(body, node).negated() if reason == "no-truth-value" else Test("setup")
    if stored := _stored(body, node):
        owner, name, value = stored
        if is_final(body.vm, owner, name):
            if any(isinstance(one, Plain) and not one.is_named for one, _ in options(value)):
                return Test("unknown")  # No setting decides it, but code that was not followed.
            return Test("setup" if type_of(term) in (BOOL, ANY) else "dynamic")
        if is_inherited(owner, name) and name != "training":
            return Test("setup")  # It may be one of the constants of a torch.nn base class.
        if isinstance(constant(value), bool) and name != "training":
            return Test("dynamic", flag=Flag(owner, name, body.vm.where(node)), flag_value=constant(value))
    return Test("dynamic")


def _has_no_truth(body: Body, term: Term) -> bool:
    if isinstance(term, External):
        return is_function(term)
    if isinstance(term, Value) and not isinstance(term, Const):
        return all(is_module(one) or is_function(one) for one, _ in options(term))
    return type_of(term).kind in ("optional", "None", "tuple")


def _stored(body: Body, node: ast.expr) -> tuple[Instance, str, Value] | None:
    """The module, name and Python value of `self.name` or `self.child.name`."""
    if isinstance(node, ast.Attribute) and (owner := body.module_at(node.value)):
        value = owner.attrs.get(node.attr) or owner.lookup(body.vm, node.attr)
        if value is not None and (node.attr in owner.attrs or isinstance(value, Const)):
            return owner, node.attr, value
    return None
