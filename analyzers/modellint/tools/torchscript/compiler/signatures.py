"""The signature that TorchScript gives a function, and the check of a call against it."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, NamedTuple

from modellint.interpreter import Const, Dict, Seq, Where, shorten
from modellint.tools.torchscript.compiler.annotations import commented_types, declared_type
from modellint.tools.torchscript.compiler.heap import value_type
from modellint.tools.torchscript.compiler.terms import Term, type_of
from modellint.tools.torchscript.compiler.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NONE,
    TENSOR,
    Type,
    accepts,
    optional,
    present,
)

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body


class Parameter(NamedTuple):
    name: str
    type: Type
    where: Where
    is_annotated: bool
    defaults_to_none: bool
    is_required: bool


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...] = ()
    result: Type = ANY
    tested: dict[str, Where] = {}  # noqa: RUF012
    """Where it, or what it calls, asks whether a parameter that is typed as a tensor was given."""
    is_exact: bool = False
    """Whether `parameters` has all that a call may pass."""
    only_raises: bool = False


class Argument(NamedTuple):
    keyword: str | None
    term: Term
    node: ast.AST


def read_signature(body: Body, *, is_method: bool) -> tuple[tuple[Parameter, ...], Type | None]:
    """The parameters, and the result if it is declared."""
    arguments, vm = body.node.args, body.vm
    for variadic, stars in ((arguments.vararg, "*"), (arguments.kwarg, "**")):
        if variadic is not None:
            body.reject("variadic", variadic, name=stars + variadic.arg)
            body.scope.set(variadic.arg, ANY)
    for node, written in zip(arguments.kwonlyargs, arguments.kw_defaults):
        if written is not None:
            body.reject("keyword-only-default", node, name=node.arg)
    nodes = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs][int(is_method) :]
    commented = [ANY] if body.is_overloaded else commented_types(body.function)
    if commented is not None and len(commented) != len(nodes) + 1:
        commented = [ANY] * (len(nodes) + 1)
    defaults = body.function.defaults(vm)
    parameters = []
    for position, node in enumerate(nodes):
        is_annotated = node.annotation is not None or commented is not None
        wanted = commented[position] if commented else annotated(body, node.annotation) if node.annotation else TENSOR
        default = defaults.get(node.arg)
        is_none = isinstance(default, Const) and default.value is None
        given = ANY if default is None or (is_none and wanted == TENSOR) else value_type(default)
        if isinstance(default, Dict) or (isinstance(default, Seq) and default.kind == "list"):
            body.reject("mutable-default", node, name=node.arg)
            wanted = ANY
        elif not accepts(wanted, given) and (not is_annotated or (is_none and not commented)):
            reason, better = ("none-default", optional(wanted)) if is_none else ("untyped-default", given)
            body.reject(reason, node, name=node.arg, given=str(given), wanted=str(wanted), annotation=str(better))
            wanted = ANY
        elif not accepts(_as_default(wanted), given):
            body.reject("default-type", node, name=node.arg, given=str(given), wanted=str(wanted))
        has_odd_default = default is not None and wanted == TENSOR and not is_none and given == ANY
        if (not wanted.is_known or has_odd_default) and not body.is_overloaded:
            body.doubt(node)
        parameters.append(Parameter(node.arg, wanted, vm.where(node), is_annotated, is_none, default is None))
    result = commented[-1] if commented else annotated(body, body.node.returns) if body.node.returns else None
    if result is not None and not result.is_known:
        body.doubt(body.function.where.heading())
    return tuple(parameters), result


def _as_default(wanted: Type) -> Type:
    """Python casts a default, so any number does for a float or a bool."""
    return ANY if wanted in (FLOAT, BOOL) else Type(wanted.kind, tuple(map(_as_default, wanted.items)))


def annotated(body: Body, annotation: ast.expr) -> Type:
    """A bare `tuple` or `list` compiles, as a type that almost nothing can be done with."""
    name = getattr(annotation, "id", "")
    is_bare = name == "tuple" or (name == "list" and annotation is not body.node.returns)
    if is_bare and body.external_name(annotation) == f"builtins.{name}":
        return Type(f"bare {name}")
    return declared_type(body.vm, annotation, lambda node: body.reject("annotation", node))


def paired(signature: Signature, arguments: list[Argument]) -> list[tuple[Parameter, Argument | None]]:
    given = {argument.keyword: argument for argument in arguments if argument.keyword}
    positional = [argument for argument in arguments if not argument.keyword]
    given.update(zip([parameter.name for parameter in signature.parameters], positional))
    return [(parameter, given.get(parameter.name)) for parameter in signature.parameters]


def check_call(body: Body, signature: Signature, arguments: list[Argument] | None, node: ast.AST) -> None:
    """`arguments` is None when their places are not known."""
    if arguments is None:
        body.doubt(node)
        return
    if signature.is_exact:
        _check_places(body, signature, arguments, node)
    for parameter, argument in paired(signature, arguments):
        if argument is not None:
            _check_argument(body, parameter, argument)
            if parameter.name in signature.tested:
                body.note_tested(argument.node, signature.tested[parameter.name])
        elif parameter.defaults_to_none and parameter.type == TENSOR:
            called = {"called": body.vm.where(node)}
            body.reject("implicit-optional", parameter.where, called, None, **implicit_optional_words(parameter))


def _check_places(body: Body, signature: Signature, arguments: list[Argument], node: ast.AST) -> None:
    """Python notices a wrong number of arguments only on a line that runs."""
    pairs = paired(signature, arguments)
    callee = shorten(body.vm.where(getattr(node, "func", node)).text, 40)
    placed = [argument for _, argument in pairs]
    if extra := next((one for one in arguments if not any(one is other for other in placed)), None):
        reason = "keyword-unknown" if extra.keyword else "argument-extra"
        body.reject(reason, extra.node, name=extra.keyword or "", callee=callee)
    elif missing := next((one for one, argument in pairs if one.is_required and argument is None), None):
        body.reject("argument-missing", node, name=missing.name, callee=callee)


def implicit_optional_words(parameter: Parameter) -> dict[str, str]:
    return {"name": parameter.name, "annotation": str(optional(TENSOR))}


def _check_argument(body: Body, parameter: Parameter, argument: Argument) -> None:
    given = type_of(argument.term)
    if accepts(parameter.type, given):
        return
    words = {"name": parameter.name, "given": str(given), "wanted": str(parameter.type)}
    called = {"called": body.vm.where(argument.node)}
    if not parameter.is_annotated:
        better = optional(TENSOR if given == NONE else given) if given == NONE or parameter.defaults_to_none else given
        body.reject("untyped-argument", parameter.where, called, None, annotation=str(better), **words)
    elif given.kind == "optional" and accepts(parameter.type, present(given)):
        body.reject("maybe-none", argument.node, None, None, **words)
    else:
        reason = "int-for-float" if (present(parameter.type), given) == (FLOAT, INT) else "argument-type"
        body.reject(reason, argument.node, {"declared": parameter.where}, None, **words)
