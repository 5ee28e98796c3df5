"""`Registry`. Its own code inspects the stack and global state to find a scope, and so cannot be followed."""

import ast
from collections.abc import Iterator

from modellint.interpreter import (
    ANY,
    NONE,
    UNKNOWN,
    Call,
    Const,
    Dict,
    External,
    Instance,
    Machine,
    OneOf,
    Partial,
    Plain,
    Seq,
    SourceModule,
    Value,
    boolean,
    constant,
    present,
)
from modellint.interpreter.described import REPLACED, alias, describe_class, each, handles, returns
from modellint.interpreter.objects import Unread, payload
from modellint.interpreter.provenance import chose, unmatched
from modellint.interpreter.python.importing import module_named, object_named
from modellint.models.events import EVIDENCE
from modellint.models.layers import method

REGISTRY, BUILD, BUILD_MODEL, SET_SCOPE, LOG = each(
    "mmengine", "Registry build_from_cfg build_model_from_cfg init_default_scope print_log"
)
_SCOPE = "mmengine default scope"

alias(
    r"mm(?:engine|cv)\.(?:\w+\.){0,2}(Registry|build_from_cfg|build_model_from_cfg|init_default_scope|print_log)",
    r"mmengine.\1",
)
REPLACED.update((REGISTRY, BUILD, BUILD_MODEL, SET_SCOPE, LOG))
EVIDENCE.update((BUILD, f"{REGISTRY}.build"))
describe_class(REGISTRY)
returns(lambda: NONE, LOG, f"{REGISTRY}.import_from_location")


@method(f"{REGISTRY}.__init__")
def _registry(vm: Machine, registry: Instance, call: Call) -> Value:
    parent, table = call.get(2, "parent") or NONE, Dict(vm, {}, ast.copy_location(ast.Dict([], []), call.node))
    inherited = parent.attrs.get("build_func") if isinstance(parent, Instance) else None
    build = call.get(1, "build_func") or NONE
    registry.attrs |= {"name": call.arg(0, "name"), "parent": parent, "module_dict": table, "_module_dict": table}
    registry.attrs["build_func"] = (inherited or External(BUILD)) if build is NONE else build
    registry.attrs["scope"] = call.get(3, "scope") or Const(vm.frame.namespace.module.name.partition(".")[0])
    return NONE


@method(f"{REGISTRY}.register_module")
def _register_module(vm: Machine, registry: Instance, call: Call) -> Value:
    name, module = call.get(0, "name") or NONE, call.get(2, "module")
    register = Partial(External(f"{REGISTRY}.<register>"), Call([registry, name], {}, call.node), vm.where(call.node))
    return register if module is None else vm.call(register, call.node, module)


@method(f"{REGISTRY}.<register>")
def _register(vm: Machine, registry: Instance, call: Call) -> Value:
    name, module = call.arg(0), call.arg(1)
    name = vm.attribute(module, "__name__", call.node) if name is NONE else name
    for key in name.content.values if isinstance(name, Seq) else [name]:
        registry.attrs["module_dict"].set_item(vm, key, module, call.node)
    return module


@handles(SET_SCOPE)
def _set_scope(vm: Machine, call: Call) -> Value:
    vm.heap.write(vm.heap.origin, vm.heap.notes, _SCOPE, call.arg(0, "scope"))
    return NONE


def _lineage(registry: Value) -> Iterator[Instance]:
    while isinstance(registry, Instance) and "module_dict" in registry.attrs:
        yield registry
        registry = registry.attrs["parent"]


def _in_scope(vm: Machine, registry: Instance, scope: object, node: ast.AST) -> Instance | None:
    """The registry of the same tree that a package keeps. It has the name that this one has in its module."""
    if constant(registry.attrs.get("scope")) == scope:
        return registry
    module = module_named(vm, f"{scope}.registry", node) if isinstance(scope, str) else None
    name = next(iter(registry.where.piece.bound), "")
    other = vm.world.member(vm, module.module, name) if isinstance(module, SourceModule) and name else None
    return other if isinstance(other, Instance) and [*_lineage(other)][-1:] == [*_lineage(registry)][-1:] else None


def _entry(vm: Machine, registry: Instance, key: Value, node: ast.AST) -> Value | None:
    """The default scope, where the script does not set one, is that of the code that is building."""
    if not isinstance(text := constant(key), str):
        return registry.attrs["module_dict"].item(vm, key, node) if isinstance(key, (Plain, OneOf)) else key
    prefix, _, name = text.rpartition(".")
    callers = [site.frame.namespace.module.name.partition(".")[0] for site in vm.running().callers()]
    scopes = dict.fromkeys([prefix] if prefix else [constant(vm.heap.notes.get(_SCOPE)), *callers])
    starts = [
        found for scope in scopes if scope not in ("mmcv", None) and (found := _in_scope(vm, registry, scope, node))
    ]
    starts = starts if prefix else [registry, *starts] if registry.attrs["parent"] is not NONE else [*starts, registry]
    for owner in dict.fromkeys(one for start in starts for one in _lineage(start)):
        table = owner.attrs["module_dict"]
        assert isinstance(table, Dict)
        if entry := table.table.get(name) or vm.world.registrations.find(vm, table, name, ("mmcv",)):
            return chose(vm, key, present(entry))
    return object_named(vm, key, node) if prefix else None


@method(f"{REGISTRY}.get")
def _get(vm: Machine, registry: Instance, call: Call) -> Value:
    return _entry(vm, registry, call.arg(0, "key"), call.node) or (NONE if vm.is_registering else UNKNOWN)


@method(f"{REGISTRY}.__contains__")
def _contains(vm: Machine, registry: Instance, call: Call) -> Value:
    return boolean((isinstance(call.arg(0), Const) and bool(_entry(vm, registry, call.arg(0), call.node))) or None)


method(f"{REGISTRY}.switch_scope_and_registry")(
    lambda vm, registry, call: _in_scope(vm, registry, constant(call.get(0, "scope")), call.node)
)


@method(f"{REGISTRY}.build")
def _build_with_own(vm: Machine, registry: Instance, call: Call) -> Value:
    whole = Call(call.args, call.kwargs | {"registry": registry}, call.node, call.rest, call.more)
    return registry.attrs.get("build_func", UNKNOWN).call(vm, whole)


@handles(BUILD)
def _build(vm: Machine, call: Call) -> Value:
    config, registry = payload(call.arg(0, "cfg")), call.arg(1, "registry")
    if isinstance(config, OneOf):
        return config.each(vm, lambda one: _build(vm, call.with_args([one, *call.args[1:]])))
    if not isinstance(config, Dict) or not isinstance(registry, Instance) or "module_dict" not in registry.attrs:
        is_none = constant(config, True) is None
        return vm.impossible("TypeError", call.node) if is_none else Unread(BUILD, call, vm.where(call.node))
    defaults = call.get(2, "default_args")
    given = (defaults.table if isinstance(defaults, Dict) else {}) | config.table
    scoped = _in_scope(vm, registry, constant(given.pop("_scope_", None)), call.node) or registry
    name = given.pop("type", UNKNOWN)
    callee = _entry(vm, scoped, name, call.node) or unmatched(vm, name, call.node)
    keywords = {str(key): value for key, value in given.items() if key != ANY}
    return callee.call(vm, Call([], keywords, call.node, more=ANY in given))


@handles(BUILD_MODEL)
def _build_model(vm: Machine, call: Call) -> Value:
    if not isinstance(listed := call.arg(0, "cfg"), Seq):
        return _build(vm, call)
    layers = [_build(vm, call.with_args([one, *call.args[1:]])) for one in listed.content.values]
    return vm.call(External("torch.nn.Sequential"), call.node, *layers)
