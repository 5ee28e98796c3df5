"""Arithmetic and comparison."""

from __future__ import annotations

import ast
import operator as op
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from modellint.interpreter.choice import OneOf
from modellint.interpreter.classes import Class, Instance
from modellint.interpreter.containers import SETS, Iterator, Seq, keys_in
from modellint.interpreter.dicts import Dict
from modellint.interpreter.externals import External, callable_name
from modellint.interpreter.functions import Bound, Function, Partial
from modellint.interpreter.objects import payload
from modellint.interpreter.values import FALSE, TAINTED, TRUE, UNKNOWN, Const, Plain, Unknown, Value, boolean

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine

COMPARISONS: dict[str, Callable[..., Any]] = {
    "Eq": op.eq, "NotEq": op.ne, "Lt": op.lt, "LtE": op.le, "Gt": op.gt, "GtE": op.ge,
}  # fmt: skip
_FUNCTIONS: dict[str, Callable[..., Any]] = COMPARISONS | {
    "Add": op.add, "Sub": op.sub, "Mult": op.mul, "Div": op.truediv, "FloorDiv": op.floordiv, "Mod": op.mod,
    "Pow": op.pow, "LShift": op.lshift, "RShift": op.rshift, "BitOr": op.or_, "BitAnd": op.and_, "BitXor": op.xor,
    "MatMult": op.matmul, "USub": op.neg, "UAdd": op.pos, "Invert": op.invert,
}  # fmt: skip
LONGEST_TEXT = 4096
WIDE_FORMAT = re.compile(r"\d{4}|\*")
_OBJECTS = (Class, Function, Instance, External, Partial, Bound, Seq, Dict)


class TypeUnion(Plain):
    """`list | tuple`, as `isinstance` accepts it."""

    __slots__ = ("members",)

    def __init__(self, *members: Value) -> None:
        super().__init__()
        self.members = members


def operate(vm: Machine, operator: str, left: Value, right: Value | None, node: ast.AST) -> Value:
    if type(left) is Const and type(right) is Const:
        return _fold(operator, left.value, right.value, tried=(vm, node) if vm.guarded else None)
    result = left.operate(vm, operator, right, node, False)
    if result is None and right is not None:
        result = right.operate(vm, operator, left, node, True)
    if result is not None:
        return result
    if right is None:
        if isinstance(left, Plain) and left.type is float:
            return Plain(float)
        return _fold(operator, left.value) if isinstance(left, Const) else left if left.symbolic() else Plain()
    if isinstance(left, Const) and isinstance(right, Const):
        return _fold(operator, left.value, right.value)
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return TAINTED if left.symbolic() or right.symbolic() else UNKNOWN
    if operator == "BitOr" and isinstance(left, (Class, External, TypeUnion)):
        return TypeUnion(left, right)
    if operator in COMPARISONS:
        return _compare(vm, operator, left, right, node)
    types = {type(side.value) if isinstance(side, Const) else getattr(side, "type", None) for side in (left, right)}
    if operator == "Mod" and isinstance(left, Const) and isinstance(left.value, str):
        return _known(vm, operator, left, right) or Plain(str)
    if str in types and operator in ("Add", "Div"):
        return vm.built_from("text" if operator == "Add" else "path", [left, right])
    kind = int if types == {int} and operator not in ("Div", "Pow") else float if types <= {int, float} else None
    return worked_out(kind, operator, left, right)


def worked_out(kind: type | None, operator: str, *operands: Value) -> Plain:
    """A number that is not known. Made from named ones it keeps its formula, and is one object for one formula."""
    named = [operand for operand in operands if isinstance(operand, Plain) and operand.is_named]
    if not named or not all(operand in named or type(operand) is Const for operand in operands):
        return Plain(kind)
    result = named[0].derive((operator, *[operand.outline() for operand in operands]), kind)
    if result.formula is None:
        result.formula = (operator, *operands)
    return result


def _fold(operator: str, *operands: Any, tried: tuple[Machine, ast.AST] | None = None) -> Value:
    if operator == "Div" and all(isinstance(operand, str) for operand in operands):  # A Path is kept as its text.
        return Const("/".join(operands)[:LONGEST_TEXT])
    if operator in ("Pow", "LShift", "Mult", "Mod") and _explodes(operator, *operands):
        return Plain()
    try:
        result = _FUNCTIONS[operator](*operands)
    except (ArithmeticError, TypeError, ValueError, KeyError) as error:
        if tried:
            tried[0].fails(type(error).__name__, tried[1])
        return Plain()
    kind = type(result)
    if kind is bool:
        return TRUE if result else FALSE
    if (kind is int and result.bit_length() > 128) or (kind in (str, bytes) and len(result) > LONGEST_TEXT):
        return Plain(kind)
    return Const(result)


def _explodes(operator: str, left: Any, right: Any) -> bool:
    if operator == "Mod":
        return isinstance(left, (str, bytes)) and bool(WIDE_FORMAT.search(str(left)))
    if operator == "Mult":
        counts = [side for side in (left, right) if isinstance(side, int)]
        return (
            len(counts) == 1
            and counts[0] > LONGEST_TEXT
            and not isinstance(left, float)
            and not isinstance(right, float)
        )
    return isinstance(right, int) and right > 128


def _known(vm: Machine, operator: str, left: Value, right: Value) -> Value | None:
    try:
        return _fold(operator, vm.library.to_python(left), vm.library.to_python(right))
    except ValueError:
        return None


def _compare(vm: Machine, operator: str, left: Value, right: Value, node: ast.AST) -> Value:
    if left is not right:
        left, right = payload(left), payload(right)
    if isinstance(left, (Seq, Iterator)) and isinstance(right, (Seq, Iterator)):
        return _compare_items(vm, operator, left, right)
    if isinstance(left, Dict) and isinstance(right, Dict) and left is not right:
        return _known(vm, operator, left, right) or Plain(bool)
    if operator == "NotEq":
        return _compare(vm, "Eq", left, right, node).negate(vm, node)
    for subject, other in ((left, right), (right, left)):
        if isinstance(subject, Plain) and isinstance(other, Const):
            if operator == "Eq" and isinstance(other.value, str) and subject.type in (int, float, bool):
                return FALSE
            key = (operator, other.value) if operator == "Eq" or subject is left else (other.value, operator)
            return subject.derive(key, bool)
    sides = [side for side in (left, right) if isinstance(side, (Seq, Dict, Plain))]
    if operator != "Eq" or (len(sides) == 2 and any(isinstance(side, (Seq, Dict)) for side in sides)):
        return Plain(bool)
    if left is not right and any(isinstance(side, External) and not callable_name(side.name) for side in (left, right)):
        return TRUE if left == right else FALSE if _siblings(left, right) else Plain(bool)
    return identical(vm, left, right, node)


def _compare_items(vm: Machine, operator: str, left: Seq | Iterator, right: Seq | Iterator) -> Value:
    if {left.kind, right.kind} <= SETS:
        mine, theirs = keys_in(left.content), keys_in(right.content)
        is_known = mine is not None and theirs is not None
        return boolean(COMPARISONS[operator](set(mine or ()), set(theirs or ())) if is_known else None)
    return (SETS.isdisjoint((left.kind, right.kind)) and _known(vm, operator, left, right)) or Plain(bool)


def _siblings(left: Value, right: Value) -> bool:
    """Two members of one described enum."""
    if isinstance(left, External) and isinstance(right, External):
        return left.name.rpartition(".")[0] == right.name.rpartition(".")[0]
    return False


def identical(vm: Machine, left: Value, right: Value, node: ast.AST) -> Value:
    if isinstance(right, Const) and right.value is None:
        return left.is_none(vm, node)
    if isinstance(left, Const) and left.value is None:
        return right.is_none(vm, node)
    if isinstance(left, Const) and isinstance(right, Const):
        return boolean(type(left.value) is type(right.value) and left.value == right.value)
    if isinstance(left, (Unknown, OneOf)) or isinstance(right, (Unknown, OneOf)):
        return Plain(bool)
    if isinstance(left, Plain) and (answer := left.operate(vm, "Is", right, node, False)):
        return answer
    if left == right:
        return TRUE
    if isinstance(left, Bound) and isinstance(right, Bound):
        return boolean(left.function == right.function and left.receiver is right.receiver)
    if isinstance(left, Plain) or isinstance(right, Plain):
        typed = any(isinstance(side, Plain) and side.type for side in (left, right))
        return FALSE if typed and (isinstance(left, _OBJECTS) or isinstance(right, _OBJECTS)) else Plain(bool)
    return Plain(bool) if left.runtime and right.runtime else FALSE
