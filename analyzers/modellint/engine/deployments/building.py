"""From a declaration to the model and its inputs, or to the reason why there is none."""

import ast
import difflib
import inspect
import os
from typing import Any

from modellint.engine.deployments.arguments import Unresolved, arguments_of
from modellint.engine.roots import returned_examples
from modellint.interpreter import (
    NONE,
    Bound,
    Call,
    Class,
    Const,
    Dict,
    External,
    Function,
    Instance,
    Items,
    Machine,
    OutOfBudget,
    Raised,
    Seq,
    SourceModule,
    Unfollowed,
    Value,
    Where,
    options,
    source_method,
)
from modellint.interpreter.objects import Unread
from modellint.interpreter.python.importing import module_named
from modellint.models.inputs import parameters, unwrapped
from modellint.models.layers import is_layer
from modellint.project import Project, Unusable
from modellint.settings import Deployment

_Kind = inspect.Parameter


def lifted(vm: Machine, data: Any, node: ast.AST) -> Value:
    if isinstance(data, dict):
        return Dict(vm, {key: lifted(vm, item, node) for key, item in data.items()}, node)
    if isinstance(data, (list, tuple)):
        return Seq(vm, type(data).__name__, Items(tuple(lifted(vm, item, node) for item in data)), node)
    return NONE if data is None else Const(data)


def build(vm: Machine, deployment: Deployment, node: ast.AST) -> tuple[Value, Call | None]:
    """The model, and the inputs that a factory returns beside it. Raises Unresolved."""
    name = deployment.model.rpartition(":")[2]
    maker = _maker(vm, deployment, node)
    positional, named = arguments_of(deployment, lambda path: _read(vm.world.project, path))
    call = Call([lifted(vm, one, node) for one in positional], {k: lifted(vm, v, node) for k, v in named.items()}, node)
    constructor = source_method(vm, maker, "__init__") if isinstance(maker, Class) else None
    key = "config" if deployment.config and deployment.arguments == "([], {})" else "arguments"
    _fit(vm, Bound(constructor, maker) if constructor else maker, call, key, f"the arguments do not fit `{name}`")
    try:
        made = maker.call(vm, call)
    except Raised as error:
        raise Unresolved(key, f"`{name}` raises {error.name} with these arguments{_at(vm, error.where)}") from None
    except OutOfBudget:
        raise Unresolved("model", f"building `{name}` takes too many steps", "Set `exact = true`.") from None
    is_pair = isinstance(made, Seq) and len(made.content.values) == 2
    model = made.content.values[0] if isinstance(made, Seq) and is_pair else made
    if not all(is_layer(one) for one, _ in options(model)):
        raise _no_model(vm, name, model)
    return model, next(iter(returned_examples(made, model)), None) if isinstance(model, Instance) else None


def _read(project: Project, path: str) -> str:
    if not project.may_read(path):
        raise Unusable("unreadable", "it is outside the project")
    if not project.is_file(path):
        raise Unusable("unreadable", "it does not exist")
    project.reads.add(path)
    return project.read(path)


def _maker(vm: Machine, deployment: Deployment, node: ast.AST) -> Value:
    place, _, name = deployment.model.rpartition(":")
    found: Value | None
    if place.endswith(".py"):
        module = vm.world.project.module(os.path.normpath(os.path.join(os.path.dirname(deployment.file), place)))
        if module is None or module.source is None:
            cause = f"`{place}` cannot be read: {module.problem}" if module else f"there is no file `{place}`"
            raise Unresolved("model", cause, "The path is relative to this file.")
        found = SourceModule(module, vm.where(node))
        vm.imports.append((module, vm.where(node)))
    elif (found := module_named(vm, place, node)) is None:
        advice = "Install it, name its folder in `src`, or write `file.py:Name`."
        raise Unresolved("model", f"there is no module `{place}`", advice)
    for part in name.split("."):
        owner = found
        if isinstance(owner, SourceModule):
            found = vm.world.member(vm, owner.module, part)
        else:
            found = owner.attribute(vm, part, node)
        if found is None:
            source = owner.module.source if isinstance(owner, SourceModule) else None
            close = difflib.get_close_matches(part, [piece.name for piece in source.pieces] if source else [], 1)
            raise Unresolved("model", f"`{place}` has no `{name}`", f"Did you mean `{close[0]}`?" if close else "")
    if is_layer(found):
        raise Unresolved("model", f"`{name}` is a model that is already built", "Name its class, or a factory.")
    return found


def _no_model(vm: Machine, name: str, made: Value) -> Unresolved:
    if isinstance(made, Unread):
        return Unresolved("model", f"`{made.name}` is not installed", "Install it, or choose a `python` that has it.")
    if isinstance(made, Instance) and isinstance(made.cls, Class):
        bases = [base.name for base in made.cls.bases if isinstance(base, External)]
        advice = "If a base class comes from a package, install it." if bases else ""
        return Unresolved("model", f"`{made.class_name}` is not seen to be a torch Module or a Paddle Layer", advice)
    if isinstance(made, (Const, Seq, Dict)):
        return Unresolved("model", f"`{name}` returns no model")
    gap = next((fact for fact in reversed(vm.facts) if isinstance(fact, Unfollowed)), None)
    cause = f"{gap.what}{_at(vm, gap.where)}" if gap else f"what `{name}` returns"
    return Unresolved(
        "model", f"{cause} could not be followed", "Name the class, or a factory that builds it directly."
    )


def _at(vm: Machine, where: Where | None) -> str:
    return f" ({vm.world.project.display(where.path)}:{where.location().start.row})" if where else ""


def _fit(vm: Machine, callee: Value, call: Call, key: str, cause: str) -> None:
    """Python's own binding words the error. A decorator may change the signature, so that is left alone."""
    function = callee.function if isinstance(callee, Bound) else callee
    if not isinstance(function, Function) or unwrapped(function) is not function or function.gaps:
        return
    written, defaults = function.node.args, function.defaults(vm)
    groups = (
        (_Kind.POSITIONAL_ONLY, written.posonlyargs),
        (_Kind.POSITIONAL_OR_KEYWORD, written.args),
        (_Kind.VAR_POSITIONAL, filter(None, [written.vararg])),
        (_Kind.KEYWORD_ONLY, written.kwonlyargs),
        (_Kind.VAR_KEYWORD, filter(None, [written.kwarg])),
    )
    listed = [_Kind(one.arg, kind, default=defaults.get(one.arg, _Kind.empty)) for kind, some in groups for one in some]
    try:
        inspect.Signature(listed).bind(*[callee] * isinstance(callee, Bound), *call.args, **call.kwargs)
    except TypeError as error:
        names = ", ".join(one.name for one in listed[isinstance(callee, Bound) :])
        raise Unresolved(key, f"{cause}: {error}", f"It takes {names or 'none'}.") from None


def input_names(vm: Machine, model: Value, deployment: Deployment, node: ast.AST) -> tuple[list[str], int]:
    """The parameter that each input fills, and how many of them can be passed in order. Raises Unresolved."""
    inputs = deployment.inputs
    forward = vm.attribute(options(model)[0][0], "forward", node)
    given = Call([NONE for one in inputs if not one.name], {one.name: NONE for one in inputs if one.name}, node)
    _fit(vm, forward, given, "inputs", "the inputs do not fit `forward`")
    own = [parameter.name for parameter in parameters(vm, forward) if parameter.position is not None]
    names = [one.name or (own[index] if index < len(own) else "") for index, one in enumerate(inputs)]
    in_order = [not one.name or own[index : index + 1] == [one.name] for index, one in enumerate(inputs)]
    return names, [*in_order, False].index(False)
