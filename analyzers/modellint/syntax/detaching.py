"""The text of a method as a function that stands outside its class. Import it late: libcst is slow to load."""

from collections.abc import Sequence

import libcst
from libcst import matchers


class _Detach(libcst.CSTTransformer):
    """Annotations go, as they may name what only a type checker imports."""

    def __init__(self, cls: str, receiver: str) -> None:
        self._super = libcst.parse_expression(f"super({cls}, {receiver})")

    def leave_Param(self, original_node: libcst.Param, updated_node: libcst.Param) -> libcst.Param:
        return updated_node.with_changes(annotation=None, equal=_TIGHT if updated_node.default else _NO_EQUAL)

    def leave_FunctionDef(
        self, original_node: libcst.FunctionDef, updated_node: libcst.FunctionDef
    ) -> libcst.FunctionDef:
        return updated_node.with_changes(returns=None)

    def leave_AnnAssign(
        self, original_node: libcst.AnnAssign, updated_node: libcst.AnnAssign
    ) -> libcst.Assign | libcst.RemovalSentinel:
        if updated_node.value is None:
            return libcst.RemoveFromParent()
        return libcst.Assign([libcst.AssignTarget(updated_node.target)], updated_node.value)

    def leave_Call(self, original_node: libcst.Call, updated_node: libcst.Call) -> libcst.BaseExpression:
        return (
            self._super if matchers.matches(updated_node, matchers.Call(matchers.Name("super"), [])) else updated_node
        )


_NO_EQUAL = libcst.MaybeSentinel.DEFAULT
_TIGHT = libcst.AssignEqual(libcst.SimpleWhitespace(""), libcst.SimpleWhitespace(""))


def as_function(method: str, name: str, cls: str, receiver: str) -> str | None:
    """Without its docstring, and the decorators that only write one."""
    try:
        parsed = libcst.parse_module(f"class _:\n{method}").visit(_Detach(cls, receiver))
    except libcst.ParserSyntaxError:
        return None
    function = libcst.ensure_type(libcst.ensure_type(parsed.body[0], libcst.ClassDef).body.body[0], libcst.FunctionDef)
    printer = libcst.Module([])
    decorators = [one for one in function.decorators if "docstring" not in printer.code_for_node(one).partition("(")[0]]
    body: Sequence[libcst.CSTNode] = function.body.body[function.get_docstring() is not None :]
    if body and isinstance(first := body[0], (libcst.SimpleStatementLine, libcst.BaseCompoundStatement)):
        body = [first.with_changes(leading_lines=[line for line in first.leading_lines if line.comment]), *body[1:]]
    function = function.with_changes(
        name=libcst.Name(name), decorators=decorators, body=function.body.with_changes(body=body), leading_lines=()
    )
    return printer.code_for_node(function).strip()
