"""What a tool returns: a module that runs like the original, but has only some of its members."""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import NamedTuple

from modellint.interpreter import (
    ANY,
    TAINTED,
    UNKNOWN,
    Call,
    Class,
    Descriptor,
    External,
    Fact,
    Function,
    Instance,
    Machine,
    Value,
    Where,
    constant,
)  # fmt: skip
from modellint.interpreter.described import describe_class, handles
from modellint.libraries.torch.layers import SCRIPT_BASE
from modellint.lint.references import classes_of
from modellint.models.clone import clone
from modellint.models.events import Conversion, ScriptFact
from modellint.models.layers import children, descendants, is_layer, method, state, training_flag
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import callee_name, dotted, uses, walk
from modellint.tools.tracing.refusals import Refusal
from modellint.tools.tracing.rehearsal import Usage

GRAPH, SCRIPT = "torch.fx.GraphModule", "torch.jit.RecursiveScriptModule"
describe_class(GRAPH, "torch.nn.Module")
describe_class(SCRIPT, SCRIPT_BASE)
_OWN = frozenset({"code", "graph", "meta", "save", "recompile", "define", "original_name"})
_KEPT_BY_JIT = frozenset({"export", "ignore", "unused", "script_method"})
_CATCH_ALL = frozenset({"AttributeError", "Exception", "BaseException"})


class MemberMissing(ScriptFact):
    """A member of the original is used on a result that does not have it."""

    owner: Converted
    name: str
    kind: str
    """`method`, `attribute`, `layer`, or `call` for a part that cannot be called or indexed."""
    member: Value | None
    """What the original's class has under that name."""


class HookSkipped(ScriptFact):
    """The result runs at `called`, without the recording hook that was registered at `where`."""

    result: Converted
    called: Where


class FunctionSaved(ScriptFact):
    """A traced module is saved, which applies an `autograd.Function` at `where`."""

    cls: Class
    traced: Where
    saved: Where


class SwapReverted(ScriptFact):
    """`forward` was replaced on a GraphModule at `where`, and a later step goes back to the graph."""

    result: Converted
    step: Where | None


class PythonCalled(Fact):
    """Scripted code calls a function that is marked with `torch.jit.ignore`."""


class NotSaveable(Refusal):
    """`torch.jit.save` gets no TorchScript, or some that calls Python."""


class Use(NamedTuple):
    name: str
    """Empty for a call of the result itself."""
    where: Where


class Converted(Instance):
    """The result itself when `path` is empty, or else the bare holder that stands where a submodule was."""

    __slots__ = ("conversion", "exact", "methods", "path", "source", "usage", "uses")

    def __init__(self, vm: Machine, conversion: Conversion, source: Value, path: str = "") -> None:
        is_script = conversion.target in ("trace", "script")
        super().__init__(vm, External(SCRIPT if is_script else GRAPH), conversion.where.node)
        self.conversion = conversion
        self.source = source
        self.path = path
        self.usage: Usage | None = None
        self.exact = True
        """Whether a submodule or tensor that it lacks is certainly missing."""
        self.methods: Collection[str] | None = ()
        """The methods of the original that were compiled too. None when that is not known."""
        self.uses: list[Use] = []
        """Shared with the results made from this one."""
        if is_layer(source):
            self.notes["training"] = training_flag(source)

    def _lost(self, vm: Machine, name: str) -> str:
        """What kind of member the original has under this name, if this certainly lacks it."""
        source = self.source
        if name in self.attrs or name in _OWN or name.startswith("__") or not is_layer(source) or self.lookup(vm, name):
            return ""
        if ANY in self.attrs:  # The script copies members over by names that are not known.
            return ""
        if isinstance(source, Converted):
            return source._lost(vm, name)
        member = source.attrs.get(name) or source.lookup(vm, name)
        if member is None:
            return ""
        if is_layer(member) or isinstance(member, Tensor):
            return "" if not self.exact else "layer" if is_layer(member) else "attribute"
        is_property = isinstance(member, Descriptor) and member.kind == "property"
        is_method = name not in source.attrs and isinstance(member, (Function, Descriptor)) and not is_property
        if self.methods is None or name in self.methods:
            return ""
        if self.conversion.target == "script":
            return "method" if is_method and not _is_marked(member) else ""
        return "method" if is_method else "attribute"

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if not vm.symbolic_run and name != "forward":
            self.uses.append(Use(name, vm.where(node)))
            self.conversion.later.append(name)
        if kind := self._lost(vm, name):
            self._missing(vm, name, kind, node)
            return UNKNOWN
        return super().attribute(vm, name, node)

    def has_attribute(self, vm: Machine, name: str, node: ast.AST) -> bool | None:
        if self._lost(vm, name):
            return False
        return True if name in self.attrs or self.lookup(vm, name) else None

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        if self.conversion.target != "script" and is_layer(self.source) and self.source.lookup(vm, "__getitem__"):
            self._missing(vm, "__getitem__", "call", node)
        return UNKNOWN

    def _missing(self, vm: Machine, name: str, kind: str, node: ast.AST) -> None:
        where = vm.where(node)
        if not vm.symbolic_run and not _is_expected(where):
            member = self.source.lookup(vm, name) if is_layer(self.source) else None
            vm.record(MemberMissing(where, self.conversion.target, self, name, kind, member))

    def run(self, vm: Machine, call: Call) -> Value:
        if vm.symbolic_run:
            return TAINTED
        if self.path:
            self._missing(vm, "forward", "call", call.node)
        else:
            where, skipped = vm.where(call.node), self.usage.recorders if self.usage else ()
            self.uses.append(Use("", where))
            self.conversion.examples.append(call)
            vm.facts += [HookSkipped(hook.where, self.conversion.target, self, where) for hook in skipped]
        return UNKNOWN

    def revert_swap(self, vm: Machine, step: Where | None) -> None:
        if "forward" in self.attrs and "forward" in self.stores and self.conversion.target == "fx":
            vm.record(SwapReverted(self.stores["forward"], "fx", self, step))

    def successor(self, vm: Machine) -> Converted:
        """Another result with the same members, as a copy or a further step makes."""
        result = Converted(vm, self.conversion, self.source, self.path)
        result.usage, result.exact, result.methods, result.uses = self.usage, self.exact, self.methods, self.uses
        result.attrs = {name: value for name, value in self.attrs.items() if name != "forward"}
        result.stores, result.notes = dict(self.stores), dict(self.notes)
        return result

    def copied(self, vm: Machine) -> Converted:
        if not vm.symbolic_run:
            self.revert_swap(vm, None)
        result = self.successor(vm)
        result.attrs = {name: clone(vm, value) if is_layer(value) else value for name, value in result.attrs.items()}
        return result


@method(f"{GRAPH}.forward", f"{SCRIPT}.forward")
def _forward(vm: Machine, layer: Instance, call: Call) -> Value:
    return layer.run(vm, call) if isinstance(layer, Converted) else TAINTED


@method(f"{SCRIPT}.save", f"{SCRIPT}.save_to_buffer", f"{SCRIPT}._save_for_lite_interpreter", "torch.jit.save")
def _save(vm: Machine, layer: Instance, call: Call) -> Value:
    if is_plain_module(vm, layer) and layer.has_attribute(vm, "save", call.node) is False:
        message = "torch.jit.save raises: it needs a scripted or traced module, and this is a plain one."
        advice = "save what `torch.jit.trace` or `torch.jit.script` returns"
        vm.facts += [NotSaveable(vm.where(call.node), target, message, advice) for target in ("script", "trace")]
    if isinstance(layer, Converted):
        causes = [(vm.where(call.node), "saved here")]
        ignored = [fact for fact in layer.conversion.facts if isinstance(fact, PythonCalled)]
        message = "torch.jit.save raises: the scripted module calls this function in Python, as it is marked `ignore`."
        advice = "mark it with `torch.jit.unused`, or let TorchScript compile it"
        vm.facts += [NotSaveable(fact.where, "script", message, advice, causes) for fact in ignored]
    if isinstance(layer, Converted) and layer.usage is not None:
        traced, saved = layer.conversion.where, vm.where(call.node)
        vm.facts += [FunctionSaved(where, "trace", cls, traced, saved) for cls, where in layer.usage.functions]
    if (path := call.arg(0, "f")) is not UNKNOWN:
        vm.heap.write(vm.heap.origin, vm.heap.notes, (SCRIPT, constant(path, path)), layer)
    return UNKNOWN


def is_plain_module(vm: Machine, value: Value) -> bool:
    """Whether it is surely no TorchScript."""
    return is_layer(value) and not isinstance(value, Converted) and not value.is_a(vm, SCRIPT_BASE)


@handles("torch.jit.load")
def _load(vm: Machine, call: Call) -> Value:
    path = call.arg(0, "f")
    saved = vm.heap.notes.get((SCRIPT, constant(path, path)))
    if not isinstance(saved, Converted):
        return UNKNOWN
    loaded = saved.successor(vm)
    loaded.usage = None
    return loaded


@method(f"{GRAPH}.add_submodule")
def _add_submodule(vm: Machine, layer: Instance, call: Call) -> Value:
    for part in descendants(layer):
        if isinstance(part, Converted):
            part.exact = False
    return UNKNOWN


def _is_marked(member: Value) -> bool:
    function = member.function if isinstance(member, Descriptor) else member
    return not isinstance(function, Function) or _keeps(function.node)


def _keeps(node: ast.AST) -> bool:
    """Whether it is a definition that is marked for TorchScript."""
    decorators = getattr(node, "decorator_list", ())
    return any((callee_name(one) or dotted(one).rpartition(".")[2]) in _KEPT_BY_JIT for one in decorators)


def _is_expected(where: Where) -> bool:
    """Whether a `try` of the same function catches the AttributeError."""
    handlers = [handler for node in where.enclosing() if isinstance(node, ast.Try) for handler in node.handlers]
    return any(h.type is None or any(uses(h.type, name) for name in _CATCH_ALL) for h in handlers)


def graph_module(vm: Machine, conversion: Conversion, usage: Usage) -> Converted:
    """FX keeps the leaves that were called and the tensors that were read, under bare holders."""
    root = conversion.model
    result = Converted(vm, conversion, root)
    result.usage = usage
    used = usage.whole | {owner for owner, _ in usage.reads}

    def fill(holder: Converted, layer: Instance, seen: frozenset[Instance]) -> None:
        holder.exact = usage.complete
        for name, child in children(layer):
            if child in usage.whole:
                holder.attrs[name] = child
            elif child not in seen and not used.isdisjoint(descendants(child)):
                part = holder.attrs[name] = Converted(vm, conversion, child, f"{holder.path}.{name}".lstrip("."))
                fill(part, child, seen | {child})
        holder.attrs.update({name: value for name, value in layer.attrs.items() if (layer, name) in usage.reads})

    if is_layer(root):
        fill(result, root, frozenset({root}))
    return result


def with_all_state(vm: Machine, conversion: Conversion, usage: Usage | None = None) -> Converted:
    """`jit.trace` and `export` keep every submodule, parameter and buffer, but nothing else of them."""
    root = conversion.model
    parts = descendants(root) if is_layer(root) else {}
    holders = {layer: Converted(vm, conversion, layer, path) for layer, path in parts.items()}
    for layer, holder in holders.items():
        holder.attrs.update({name: holders[child] for name, child in children(layer)})
        holder.attrs.update(state(layer, "parameter", "buffer", "transient"))
        holder.exact = conversion.target == "trace"
        if conversion.target == "trace" and (_has_exports(layer) or isinstance(layer, Converted)):
            # Such a module is scripted rather than traced, with all its attributes.
            holder.methods, holder.exact, holder.path = None, False, ""
    result = holders[root] if is_layer(root) else Converted(vm, conversion, root)
    result.usage = usage
    return result


def _has_exports(layer: Instance) -> bool:
    pieces = [one for cls in classes_of(layer) for one in cls.members or [cls] if one.decorators or not cls.members]
    return any(_keeps(node) for piece in pieces for node in walk(piece.tree()))


def scripted(vm: Machine, conversion: Conversion, methods: Collection[str] | None) -> Converted:
    """TorchScript keeps attributes and submodules, but only these methods and those marked for it."""
    result = Converted(vm, conversion, conversion.model)
    result.methods, result.exact = methods, False
    return result
