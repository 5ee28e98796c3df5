"""Compile statements. Each function returns whether the code after the statement is left out."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from modellint.interpreter import Const, Plain, Value
from modellint.interpreter.conventions import Convention
from modellint.lint.queries import integer
from modellint.syntax.names import References
from modellint.syntax.nodes import callee_name, uses
from modellint.tools.torchscript.compiler.attributes import assign_attribute
from modellint.tools.torchscript.compiler.conditions import Test, compile_test
from modellint.tools.torchscript.compiler.containers import check_item_store, loop_items
from modellint.tools.torchscript.compiler.expressions import arithmetic
from modellint.tools.torchscript.compiler.heap import container_kind, is_module
from modellint.tools.torchscript.compiler.scope import Block, assigned_names
from modellint.tools.torchscript.compiler.signatures import annotated
from modellint.tools.torchscript.compiler.terms import Poisoned, Term, Unrolled, type_of
from modellint.tools.torchscript.compiler.types import (
    ANY,
    FLOAT,
    INT,
    NONE,
    TENSOR,
    Type,
    accepts,
    element,
    is_a,
    present,
    unify,
)

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body

# TorchScript turns a tensor of one element into a number, so a float can total reductions, and an int can total counts.
_REDUCTIONS = frozenset({"sum", "mean", "max", "min", "norm", "std", "var", "prod"})
_TO_INTEGERS = frozenset({"argmax", "long", "int", "eq", "ne", "gt", "lt", "count_nonzero"})


def compile_block(body: Body, statements: Sequence[ast.stmt]) -> bool:
    return any(_statement(body, statement) for statement in statements)


def _statement(body: Body, node: ast.stmt) -> bool:
    body.vm.spend()
    match node:
        case ast.Expr(value=value):
            body.evaluate(value)
        case ast.Assign(targets=targets, value=value):
            term = body.evaluate(value)
            for target in targets:
                assign(body, target, term, node)
        case ast.AnnAssign(target=target, annotation=annotation, value=ast.expr() as value):
            term, wanted = body.evaluate(value, hinted=True), annotated(body, annotation)
            if isinstance(target, ast.Name) and (
                not is_a(wanted, given := type_of(term)) or _is_narrower(wanted, given, value)
            ):
                body.reject("variable-annotation", node, name=target.id, first=str(wanted), second=str(given))
            if not wanted.is_known and not is_module(term):
                body.doubt(annotation)
            assign(body, target, wanted if isinstance(target, ast.Name) else term, node)
        case ast.AugAssign(target=target, value=value):
            assign(body, target, arithmetic(body, node, node.op, target, value), node)
        case ast.Return():
            _return(body, node)
            return True
        case ast.Raise(exc=error):
            if isinstance(error, (ast.Constant, ast.JoinedStr)):
                body.reject("syntax", error, what="raising what is no exception")
            for argument in error.args if isinstance(error, ast.Call) else ():
                body.evaluate(argument)
            return True
        case ast.Assert(test=test, msg=message):
            return _assert(body, test, message)
        case ast.If():
            return _if(body, node)
        case ast.For():
            _for(body, node)
        case ast.While(test=test):
            _loop(body, node, compile_test(body, test).if_true)
        case ast.With(items=items, body=inner):
            body.scope.blur([ast.With(items, [])])
            for item in items:
                callee = getattr(item.context_expr, "func", item.context_expr)
                if body.external_name(callee) == "torch.set_grad_enabled":
                    body.reject("python-call", item.context_expr, name="with torch.set_grad_enabled")
                body.evaluate(item.context_expr)
            return compile_block(body, inner)
        case ast.Break() | ast.Continue():
            if body.loops and body.loops[-1] is None:
                body.reject("break-in-unrolled-loop", node)
            return True
        case ast.Try(body=inner):  # It is refused as a whole. What else is wrong inside still has to be mended.
            compile_block(body, inner)
            body.scope.blur([node])
        case _:
            body.scope.blur([node])
    return False


def assign(body: Body, target: ast.expr, term: Term, statement: ast.AST) -> None:
    match target:
        case ast.Name(id=name):
            _assign_name(body, name, type_of(term) if isinstance(term, Const) else term, statement)
        case ast.Attribute():
            assign_attribute(body, target, type_of(term), statement)
        case ast.Subscript():
            check_item_store(body, target, type_of(term))
        case ast.Starred(value=inner):
            assign(body, inner, term, statement)
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            for part, item in zip(parts, _unpacked(body, target, parts, term)):
                assign(body, part, item, statement)


def _unpacked(body: Body, target: ast.expr, parts: list[ast.expr], term: Term) -> Sequence[Term]:
    found = type_of(term)
    star = next((part for part in parts if isinstance(part, ast.Starred)), None)
    if container_kind(body.vm, term) == "list":
        body.reject("modules-unpacked", target)
    elif found == TENSOR:
        body.reject("tensor-unpacked", target)
    elif star is not None:
        if found.kind == "list":
            body.reject("star-of-list", star)
        elif found.kind == "tuple" and len(found.items) >= len(parts) - 1:
            start = parts.index(star)
            end = start + len(found.items) - len(parts) + 1
            return [*found.items[:start], Type("tuple", found.items[start:end]), *found.items[end:]]
    elif isinstance(term, Unrolled) and len(term.items) == len(parts):
        return term.items
    elif found.kind == "tuple" and len(found.items) == len(parts):
        return found.items
    elif found.kind in ("tuple", "bare tuple", "bare list"):
        body.reject("unpack-count", target, given=str(found))
    elif found.kind != "list" and term != ANY:
        body.doubt(target)
    return [element(found) if found.kind == "list" else ANY] * len(parts)


def _may_fit(body: Body, loop: ast.AST, is_int: bool) -> bool:
    """Whether what a loop computes may be a single number of that type, which TorchScript converts."""
    found, nodes = References([loop]), list(ast.walk(loop))
    parameters = [parameter.arg for parameter in body.node.args.args if uses(loop, parameter.arg)]
    names = [*found.callees, *found.attributes, *parameters]
    if is_int:
        counts_tests = ast.Compare in found.kinds and "sum" in found.callees
        return counts_tests or not _TO_INTEGERS.isdisjoint(found.callees) or any(map(Convention.COUNTS.fits, names))
    calls = [node for node in nodes if isinstance(node, ast.Call) and callee_name(node) in _REDUCTIONS]
    reduces_all = any(
        not call.keywords and len(call.args) < 2 and None in map(integer, call.args or [call]) for call in calls
    )
    return reduces_all or bool(found.callees.keys() & {"dot", "trace"}) or any(map(Convention.LOSS.fits, names))


def _assign_name(body: Body, name: str, term: Term, statement: ast.AST) -> None:
    scope, where = body.scope, body.vm.where(statement)
    kept, given = scope.enclosing_type(name), type_of(term)
    if isinstance(statement, ast.AnnAssign) or body.is_unsure:
        kept = ANY
    causes = {"set": scope.sites[name]} if name in scope.sites else {}
    if kept in (INT, FLOAT) and given == TENSOR:
        loop = body.loops[-1] if body.loops else body.node if kept == INT else None
        if loop is not None and not body.flags and not _may_fit(body, loop, kept == INT):
            body.reject("number-given-tensor", statement, causes, None, name=name, first=str(kept))
            scope.blur_everywhere(name)
        else:
            body.narrowed.setdefault(name, where)
        term = kept if name in body.narrowed else ANY
    elif not accepts(kept, given):
        body.reject("variable-type", statement, causes, None, name=name, first=str(kept), second=str(given))
        scope.blur_everywhere(name)
        term = ANY
    elif not is_a(kept, given):  # It is converted.
        term = present(kept)
    if kept == ANY:
        scope.sites[name] = where
    scope.set(name, term)


def _is_narrower(wanted: Type, given: Type, value: ast.expr | None) -> bool:
    """A list of tensors, or of None, is no list of optionals. Only a display takes its type from the annotation."""
    if not isinstance(value, ast.BinOp) or (wanted.kind, given.kind) != ("list", "list") or not given.is_known:
        return False
    return wanted.items[0].kind == "optional" and given.items[0].kind != "optional"


def _return(body: Body, node: ast.Return) -> None:
    term = NONE if node.value is None else body.value(node.value, hinted=body.declared is not None)
    given = type_of(term)
    if isinstance(term, Value) and not isinstance(term, Const):
        body.doubt(node)
    for name, where in body.narrowed.items() if given in (INT, FLOAT) and body.declared is None else ():
        if uses(node, name) and not body.flags:
            body.reject("tensor-made-number", where, {"returned": body.vm.where(node)}, name=name, first=str(given))
    if body.declared is not None:
        if not accepts(body.declared, given) or _is_narrower(body.declared, given, node.value):
            body.reject("return-annotation", node, first=str(body.declared), second=str(given))
    elif body.is_unsure or body.returned is None:
        body.returned = (ANY if body.is_unsure else given, body.vm.where(node), body.flag)
    else:
        earlier, where, flag = body.returned
        joined = unify(earlier, given)
        if joined is None:
            fact = body.reject("return-types", node, {"returned": where}, None, first=str(earlier), second=str(given))
            fact.flag = fact.flag or flag
        body.returned = (joined or ANY, where, flag)


def _assert(body: Body, test: ast.expr, message: ast.expr | None) -> bool:
    outcome = compile_test(body, test)
    if message is not None and outcome.kind in ("dynamic", "false"):
        body.depth += 1
        body.evaluate(message)
        body.depth -= 1
    for name, narrowed in outcome.if_true.items():
        body.scope.set(name, narrowed)
    if outcome.kind == "unknown":
        body.scope.blur_tested(test)
    return outcome.kind == "false"


def _if(body: Body, node: ast.If) -> bool:
    test = compile_test(body, node.test)
    if test.kind in ("true", "false"):
        for name, narrowed in (test.if_true if test.kind == "true" else test.if_false).items():
            body.scope.set(name, narrowed)
        return compile_block(body, node.body if test.kind == "true" else node.orelse)
    if test.kind == "unknown":
        return _skip(body, node)
    subject = Plain(bool)
    ways = [
        _branch(body, node.body, test, body.assuming(test, subject, True, node.test)),
        _branch(body, node.orelse, test.negated(), body.assuming(test, subject, False, node.test)),
    ]
    going_on = [way for way in ways if way is not None]
    jumps = [part for part in (node.body, node.orelse) if part and isinstance(part[-1], (ast.Break, ast.Continue))]
    if len(going_on) == len(jumps) == 1 and test.kind == "dynamic":  # Unlike a return, a jump leaves variables unset.
        fresh = {name for name in going_on[0] if body.scope.find(name) is None} - {*assigned_names(jumps[0])}
        going_on[0] |= {name: Poisoned("unset-in-branch", body.vm.where(node.test), {"name": name}) for name in fresh}
    body.scope.join(going_on, body.vm.where(node.test), strict=test.kind == "dynamic")
    body.may_have_left = body.may_have_left or len(going_on) == 1
    if len(going_on) == 1 and test.kind == "setup":
        body.vm.conditions += body.vm.assume(subject, ways[0] is not None, node.test)
    elif len(going_on) == 1 and test.flag and test.flag_value == (ways[0] is None):
        body.flags.append(test.flag)  # The rest of the block is the other branch.
    return not going_on


def _branch(body: Body, statements: list[ast.stmt], test: Test, context: AbstractContextManager[None]) -> Block | None:
    """The variables that a branch sets, or None when it leaves the block."""
    with context:
        body.scope.blocks.append(dict(test.if_true))
        ends = compile_block(body, statements)
        block = body.scope.blocks.pop()
    return None if ends else block


def _skip(body: Body, node: ast.If) -> bool:
    """Either branch may be one that is never compiled, so nothing in them can be called a fault."""
    body.unfollowed(node.test, "the branches of")
    body.has_skipped = True
    body.scope.blur([node])
    body.scope.blur_tested(node.test)
    returns = any(isinstance(inner, ast.Return) for inner in ast.walk(node))
    if returns:
        body.returned = (ANY, body.vm.where(node), None)
    return returns


def _for(body: Body, node: ast.For) -> None:
    items = loop_items(body, body.evaluate(node.iter), node.iter)
    if not isinstance(items, Unrolled):
        _loop(body, node, {}, items)
        return
    body.loops.append(None)
    for item in dict.fromkeys(items.items):
        assign(body, node.target, item, node.target)
        compile_block(body, node.body)
    body.loops.pop()
    if not items.exact:
        body.scope.blur([node])


def _loop(body: Body, node: ast.For | ast.While, known: dict[str, Type], item: Term = ANY) -> None:
    """A loop over something of unknown type may be one that is unrolled, where types are free to change."""
    scope, is_real = body.scope, isinstance(node, ast.While) or not isinstance(item, Value)
    if not is_real:
        scope.blur([node])
    scope.blocks.append(dict(known))
    body.loops.append(node)
    if isinstance(node, ast.For):
        for name in assigned_names([ast.Assign([node.target], node.iter)]):
            scope.blur_everywhere(name)
        assign(body, node.target, item if is_real else ANY, node.target)
    compile_block(body, node.body)
    body.loops.pop()
    for name in scope.blocks.pop():
        if scope.find(name) is None:
            place = body.vm.where(node.iter if isinstance(node, ast.For) else node.test)
            scope.set(name, Poisoned("unset-after-loop", place, {"name": name}))
