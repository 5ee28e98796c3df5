"""Keeps a test on tensor values in the graph."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Value, Where
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, bare, operand, require
from modellint.models.tensors import Kind, Tensor
from modellint.syntax.nodes import callee_name
from modellint.tools.tracing.fixes import branches, checks


def select_with_cond(where: Where, editor: Editor, tested: Where, aliases: tuple[bool, ...]) -> Fix:
    """`aliases` is what `sides.aliases` found for the test at `tested`."""
    require(aliases and tested.node is where.node)
    replaced, prefix, *sides = branches.sides_of(where)
    yes, no = (
        f"{operand(where, side)}.clone()" if may_alias else bare(where, side) for side, may_alias in zip(sides, aliases)
    )
    cond = editor.name_for("torch.cond")
    editor.replace(replaced, f"{prefix}{cond}({bare(where, where.node)}, lambda: {yes}, lambda: {no})")
    return editor.safe(f"use `torch.cond` ({SAME})")


def assert_in_graph(where: Where, editor: Editor, subject: Value | None) -> Fix:
    """For a tensor of one truth value `torch._assert_async`, and for numbers and sizes `torch._check`."""
    if not isinstance(subject, Tensor):
        raise NoFix
    if callee_name(where.node) == "_assert" and isinstance(where.node, ast.Call):
        editor.replace(where.node.func, editor.name_for("torch._assert_async"))
        return checks.finish(editor, "_assert_async", "AssertionError")
    test, holds, message, raised = _parts(where, editor)
    while isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        test, holds = test.operand, not holds
    require(test is where.node)
    if subject.kind in (Kind.NUMBER, Kind.SIZE):
        lazy = f", lambda: {message}" if message and not message.startswith("f") else ""
        lines = [f"{editor.name_for('torch._check')}({part}{lazy})" for part in checks.conjuncts(where, test, holds)]
        editor.replace(where.statement(), "\n".join(lines))
        return checks.finish(editor, "_check", raised)
    require(subject.kind is Kind.TENSOR and subject.meta.dtype == "bool" and not message.startswith("f"))
    condition = bare(where, test) if holds else f"~{operand(where, test)}"
    call = f"{editor.name_for('torch._assert_async')}({condition}, {message or checks.quoted(condition)})"
    editor.replace(where.statement(), call)
    return checks.finish(editor, "_assert_async", raised)


def _parts(where: Where, editor: Editor) -> tuple[ast.expr, bool, str, str]:
    """A message that shows variables cannot go into the graph."""
    try:
        return checks.parts_of(where)
    except NoFix:
        editor.changes("the message is dropped")
        return checks.parts_of(where, with_message=False)
