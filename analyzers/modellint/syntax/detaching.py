"""The text of a function or method, to stand in another file. Import it late: libcst is slow to load."""

from collections.abc import Mapping, Sequence

import libcst
from libcst import matchers


class _Detach(libcst.CSTTransformer):
    """Annotations go, as they may name what only a type checker imports."""

    def __init__(self, parent: str, renamed: Mapping[str, str]) -> None:
        self._parent = parent
        self._renamed = renamed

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
        is_super = self._parent and matchers.matches(updated_node, matchers.Call(matchers.Name("super"), []))
        return libcst.parse_expression(self._parent) if is_super else updated_node

    def leave_Name(self, original_node: libcst.Name, updated_node: libcst.Name) -> libcst.Name:
        return updated_node.with_changes(value=self._renamed.get(updated_node.value, updated_node.value))

    def leave_Attribute(self, original_node: libcst.Attribute, updated_node: libcst.Attribute) -> libcst.Attribute:
        return updated_node.with_changes(attr=original_node.attr)

    def leave_Arg(self, original_node: libcst.Arg, updated_node: libcst.Arg) -> libcst.Arg:
        return updated_node.with_changes(keyword=original_node.keyword)


_NO_EQUAL = libcst.MaybeSentinel.DEFAULT
_TIGHT = libcst.AssignEqual(libcst.SimpleWhitespace(""), libcst.SimpleWhitespace(""))


def detached(text: str, cls: str, renamed: Mapping[str, str]) -> str | None:
    """Without its docstring, and the decorators that only write one. A method's `super()` goes on after `cls`."""
    try:
        statement = libcst.parse_module(f"class _:\n{text}" if cls else text).body[0]
    except libcst.ParserSyntaxError:
        return None
    function = statement.body.body[0] if isinstance(statement, libcst.ClassDef) else statement
    if not isinstance(function, libcst.FunctionDef):
        return None
    receiver = next((one.name.value for one in (*function.params.posonly_params, *function.params.params)), "")
    function = libcst.ensure_type(function.visit(_Detach(cls and f"super({cls}, {receiver})", renamed)), type(function))
    printer = libcst.Module([])
    decorators = [one for one in function.decorators if "docstring" not in printer.code_for_node(one).partition("(")[0]]
    body: Sequence[libcst.CSTNode] = function.body.body[function.get_docstring() is not None :]
    if body and isinstance(first := body[0], (libcst.SimpleStatementLine, libcst.BaseCompoundStatement)):
        body = [first.with_changes(leading_lines=[line for line in first.leading_lines if line.comment]), *body[1:]]
    function = function.with_changes(
        decorators=decorators, body=function.body.with_changes(body=body), leading_lines=()
    )
    code = printer.code_for_node(function).strip()
    # Indenting it anew would change what a string of several lines holds.
    strings = matchers.findall(function, matchers.SimpleString() | matchers.FormattedStringText())
    return None if any("\n" in printer.code_for_node(one) for one in strings) else code
