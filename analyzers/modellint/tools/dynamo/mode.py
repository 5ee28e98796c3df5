"""`torch.compile`: Dynamo interprets the code itself, and breaks the graph at what it cannot put there."""

from __future__ import annotations

import ast

from modellint.interpreter import (
    NONE,
    Bound,
    Call,
    Class,
    Const,
    Function,
    Instance,
    Iterator,
    Machine,
    OneOf,
    Plain,
    Seq,
    Unknown,
    Value,
    options,
)
from modellint.interpreter.managers import Paused
from modellint.interpreter.objects import Opaque
from modellint.interpreter.python.wrappers import Wrapped
from modellint.libraries.torch.layers import SCRIPT_BASE
from modellint.models.events import Conversion
from modellint.models.inputs import as_input, parameters, root_call
from modellint.models.layers import descendants, hooks, is_layer
from modellint.models.measures import Numpy
from modellint.models.stock_layers import HAS_RUN, stock_name
from modellint.models.tensors import Kind, Tensor, tensors_in
from modellint.syntax.nodes import walk
from modellint.tools.dynamo import marks, table
from modellint.tools.dynamo.facts import Cause, Reason
from modellint.tools.dynamo.frames import comprehension_of
from modellint.tools.dynamo.functions import Functions
from modellint.tools.dynamo.recompiles import Counters, watch
from modellint.tools.dynamo.switches import run_top_level_settings, switch
from modellint.tools.tracing.capture import COMPILING
from modellint.tools.tracing.masks import compared_mask, mixed_masks

_DISABLED = Reason(Cause.ASKED, "this calls code that is marked with `disable`", "compile without `fullgraph=True`")
_SCRIPTED = Reason(Cause.CALL, "it does not trace a TorchScript module", "compile the original module")
_INSTALLS_HOOKS = "maybe_install_capturing_hooks"
_LOCK = Reason(Cause.CALL, "it cannot enter this context manager", table.OUTSIDE, resumes=False)
_CACHED = Reason(
    Cause.CALL, "it cannot trace `lru_cache` around a bound method", "decorate the method in the class body", "ML420"
)
_ADOPTED_ITERATORS = ("range", "tuple_iterator")


class _Recurrent(Instance):
    """A recurrent layer during the run. Even reading it breaks the graph."""

    __slots__ = ()
    reactive = True

    def read_from(self, vm: Machine, owner: Instance, name: str, node: ast.AST) -> Value:
        if isinstance(vm.observer, Dynamo):
            vm.observer.touched(vm, self, node)
        return self


class Dynamo(Functions):
    guards = COMPILING | {"torch.compiler.is_dynamo_compiling"}
    skips_plumbing = False

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self._counters = Counters(vm)

    def run(self, vm: Machine) -> None:
        root, where = self.conversion.model, self.conversion.where
        classes = [layer.cls for layer in descendants(root)] if is_layer(root) else [getattr(root, "function", root)]
        homes = [one.where for one in classes if isinstance(one, (Class, Function))]
        run_top_level_settings(vm, dict.fromkeys(site.frame.namespace for site in (*homes, where, *where.callers())))
        if switch(vm, "disable"):
            return
        for layer in descendants(root) if is_layer(root) else ():
            if stock_name(layer) in table.RECURRENT and type(layer) is Instance:
                vm.heap.set_field(layer.epoch, layer, "__class__", _Recurrent)
        watch(vm, self.options.watched)
        vm.observer = self
        root.call(vm, self._root_call(vm, vm.attribute(root, "forward", where.node) if is_layer(root) else root))
        if self.options.repeats and not switch(vm, "allow_unspec_int_on_nn_module"):
            self._counters.finish(vm)

    def _root_call(self, vm: Machine, callee: Value) -> Call:
        where, examples = self.conversion.where, self.conversion.examples
        seen = examples[0] if examples else None
        if seen is None or seen.more or any(isinstance(value, (Plain, Unknown)) for value in seen.values()):
            return root_call(vm, callee, examples, where)
        named = {key: one for one in parameters(vm, callee) for key in (one.name, one.position)}

        def traced(key: str | int, value: Value) -> Value:
            one = named.get(key)
            return as_input(vm, value, one.where if one else where, one.name if one else "args")

        keywords = {name: traced(name, value) for name, value in seen.kwargs.items()}
        return Call([traced(*pair) for pair in enumerate(seen.args)], keywords, where.node, seen.rest)

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        if marks.DISABLED in function.attrs:
            self.refuse(vm, _DISABLED, call.node)
        if not self.muted and not function.attrs.keys().isdisjoint((marks.DISABLED, marks.OPAQUE, marks.CONSTANT)):
            return self._untraced(vm, function, call)
        owner, callee = call.get(0), getattr(call.node, "func", None)
        if function.name == _INSTALLS_HOOKS and HAS_RUN in getattr(self.conversion.model, "notes", ()):
            vm.give_up("whether an earlier call has installed transformers' hooks", vm.where(call.node))
            return NONE
        if isinstance(owner, Instance) and isinstance(callee, ast.Attribute):
            held = owner.attrs.get(callee.attr)
            if isinstance(held, Wrapped) and "cache" in held.wrapper and isinstance(held.function, Bound):
                self.refuse(vm, _CACHED, call.node, held)
        return None

    def _untraced(self, vm: Machine, callee: Value, call: Call) -> Value:
        self.muted += 1
        try:
            return callee.call(vm, call)
        finally:
            self.muted -= 1

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        is_hooked = layer is not self.conversion.model and any(hook.kind == "other" for hook in hooks(layer))
        if is_hooked and not self.muted and "no_grad" not in self.conversion.where.scopes:
            vm.give_up("whether Dynamo can trace this layer's backward hook", vm.where(call.node))
        if self.muted or not (marks.DISABLED in layer.notes or layer.is_a(vm, SCRIPT_BASE)):
            return None
        self.refuse(vm, _DISABLED if marks.DISABLED in layer.notes else _SCRIPTED, call.node, layer)
        return self._untraced(vm, layer, call)

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        self.touched(vm, layer, call.node)
        if (stock_name(layer) or "").startswith("torch.nn.Dropout") and isinstance(layer.attrs.get("p"), Numpy):
            self.numpy_needed(vm, call.node)
        if mixed := mixed_masks(layer, call):
            why = f"`{layer.class_name}` warns that `{mixed[0]}` and `{mixed[1]}` differ in dtype"
            self.refuse(vm, Reason(Cause.CALL, why, "give both masks one dtype"), call.node)
        elif not self.muted and (compared := compared_mask(vm, layer, call)):
            self.refuse(vm, Reason(Cause.CALL, *compared), call.node)
        if stock_name(layer) in ("torch.nn.CTCLoss", "torch.nn.GaussianNLLLoss"):
            self.refuse(vm, table.REFUSED["torch.nn.functional.ctc_loss"]._replace(why=_reads(layer)), call.node)

    def stored(self, vm: Machine, owner: Instance, name: str, value: Value, node: ast.AST) -> Value:
        if not self.muted:
            self._counters.stored(vm, owner, name, node)
        return value

    def entered(self, vm: Machine, manager: Value, node: ast.AST) -> None:
        if isinstance(manager, Paused) or (isinstance(manager, Instance) and isinstance(manager.cls, Class)):
            self.frames.managers.add(node)
        elif isinstance(manager, Opaque) and manager.name in table.LOCKS and manager.where.node is not node:
            self.refuse(vm, _LOCK, node)

    def comprehends(self, vm: Machine, iterable: Value, node: ast.AST) -> None:
        """Before Python 3.12 a comprehension is a function, which Dynamo tries if its caller runs uncompiled."""
        is_tuple = isinstance(iterable, Tensor) or (isinstance(iterable, Seq) and iterable.kind == "tuple")
        is_adopted = is_tuple or (isinstance(iterable, Iterator) and iterable.kind in _ADOPTED_ITERATORS)
        if is_adopted or self.muted or isinstance(iterable, (Plain, Unknown, OneOf, Const)):
            return
        whole = comprehension_of(vm.where(node))
        if whole is None or isinstance(whole, ast.GeneratorExp) or vm.world.project.python_version >= (3, 12):
            return
        if _mentions_tensor(vm, whole, node) and (cause := self.frames.comprehends(where := vm.where(whole))):
            self.stranded(vm, where, cause)


def _reads(layer: Instance) -> str:
    return f"`{layer.class_name}` reads tensor values in Python"


def _mentions_tensor(vm: Machine, comprehension: ast.AST, iterable: ast.AST) -> bool:
    """Dynamo leaves a function alone unless it names a tensor, a layer or torch."""
    outside, scopes = set(walk(iterable)), (vm.frame.vars, *vm.frame.closure)
    for node in walk(comprehension):
        if isinstance(node, ast.Name) and node not in outside:
            found = next((scope[node.id] for scope in scopes if node.id in scope), None)
            if found is None and vm.frame.piece.source.index.origin(node.id).partition(".")[0] == "torch":
                return True
            for value, _ in options(found) if found else ():
                if is_layer(value) or any(tensor.kind is Kind.TENSOR for tensor in tensors_in([value])):
                    return True
    return False


def run(vm: Machine, conversion: Conversion) -> None:
    Dynamo(vm, conversion).run(vm)
