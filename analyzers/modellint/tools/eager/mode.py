"""Run a model with no tool: as the script calls it, or else on its example inputs or on inputs of any size."""

import ast
from collections.abc import Callable

from modellint.interpreter import (
    FALSE,
    Call,
    External,
    Frame,
    Function,
    Instance,
    Machine,
    Raised,
    Value,
    Where,
    options,
)
from modellint.interpreter.machine import SCRIPT_DEPTH
from modellint.models.events import Conversion, Eager, PlainRun
from modellint.models.inputs import root_call
from modellint.models.layers import framework_of, is_layer, run_once
from modellint.models.mode import Mode
from modellint.models.operations import metas_in
from modellint.models.sizing import facts_of
from modellint.models.stand_ins import stand_ins
from modellint.models.stock_layers import HAS_RUN
from modellint.models.tensors import Kind, Tensor, Use, tensors_in
from modellint.settings import Settings
from modellint.shapes import ANY_TENSOR, UNKNOWN, Axis, Fault, Meta, Mismatch, Source, Symbol
from modellint.tools.eager.checks import compared_values, is_expected, reads_shape, size_test, tests_own_state
from modellint.tools.eager.facts import FailedCheck, LayerCall, Misfit, ModelCall, Named
from modellint.tools.eager.unfilled import unfilled

TARGET = "eager"
MOST_EXAMPLES = 4
"""Further calls of one model are not tried. The script's own calls all run."""


class Checking(Mode):
    """Records what cannot work and, if the settings ask for shapes, every tensor that gets a name."""

    follows_sizes = False
    notes_shapes = False
    _has_failed = False
    """Whether this call of a model has met a fault. What follows it would never run."""
    _depth = 0
    _call: ModelCall | None = None

    def mismatch(
        self,
        vm: Machine,
        mismatch: Mismatch,
        node: ast.AST,
        operands: list[Tensor],
        name: str = "",
        layer: Instance | None = None,
    ) -> None:
        where = vm.where(node)
        if mismatch.fault is not Fault.LOSS and is_expected(where, mismatch.raises):
            super().mismatch(vm, mismatch, node, operands, name, layer)
        elif self._is_certain(vm, where) and not _rests_on_guess(vm, mismatch, operands, layer):
            vm.record(Misfit(where, TARGET, mismatch, [(one, one.meta) for one in operands], name, layer))
            self._has_failed = mismatch.fault is not Fault.LOSS

    def _is_certain(self, vm: Machine, where: Where) -> bool:
        """Inside a model, a way that only an open option or size leads to may be one that these sizes never take."""
        for condition in where.conditions:
            subject = condition.subject
            tests_data = isinstance(subject, Tensor) and subject.kind in (Kind.TENSOR, Kind.NUMBER)
            if not tests_data and (subject.runtime or _is_in_model(condition.where) or reads_shape(condition.where)):
                return False
        return not vm.is_approximate and not (self._has_failed and _is_in_model(where))

    def raised(self, vm: Machine, error: Raised) -> None:
        where = error.where
        if where is None or where.conditions or not self._is_certain(vm, where):
            return
        test = None if stand_ins(vm).sizes else size_test(where)
        if test and (values := compared_values(vm, test)) and not is_expected(where, error.name):
            vm.record(FailedCheck(where, TARGET, test, error.name, values))
            self._has_failed = True

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        if name in ("torch._assert", "torch._check") and call.get(0) is FALSE:
            self.raised(
                vm, Raised("AssertionError" if name == "torch._assert" else "RuntimeError", vm.where(call.node))
            )
        return None

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        super().call_layer(vm, layer, call)
        if not self._depth:
            self._has_failed = False
            self._call = ModelCall(vm.where(call.node), _metas(vm, call.values()), []) if self.notes_shapes else None
        model_call, row = self._call, LayerCall(layer, self._depth, [])
        if model_call is not None:
            model_call.calls.append(row)
        self._depth += 1
        try:
            result = run_once(vm, layer, call)
        finally:
            self._depth -= 1
        if model_call is not None:
            row.outputs.extend(_metas(vm, [result]))
            vm.facts += [] if self._depth else [model_call]
        return result

    def assigned(self, vm: Machine, target: ast.Name, value: Value) -> None:
        if self.notes_shapes:
            self._note(vm, vm.where(target), target.id, value, is_parameter=False)

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        if self.notes_shapes and any(value.reactive for value in call.values()):
            given, arguments = function.bind_arguments(vm, call), function.node.args
            for one in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs):
                self._note(vm, function.where.at(one), one.arg, given[one.arg], is_parameter=True)
        return None

    def _note(self, vm: Machine, where: Where, name: str, value: Value, *, is_parameter: bool) -> None:
        for tensor, _ in options(value):
            if isinstance(tensor, Tensor) and tensor.kind is Kind.TENSOR:
                vm.record(
                    Named(where, name, tensor, _shown(vm, tensor, facts_of(vm).resolve(tensor.meta)), is_parameter)
                )


def _rests_on_guess(vm: Machine, mismatch: Mismatch, operands: list[Tensor], layer: Instance | None) -> bool:
    """Nothing at all, or an empty tensor, comes from a default such as `anchors=()` that no real call leaves."""
    if not (operands or layer) or any(0 in tensor.meta.sizes for tensor in operands):
        return True
    guessed = stand_ins(vm)
    sizes = [side.size for side in mismatch.sides if isinstance(side, Axis)]
    return any(map(guessed.explain, sizes)) or any(map(guessed.reach, operands))


def _shown(vm: Machine, tensor: Tensor, meta: Meta) -> Meta:
    """Of a shape that rests on a stand-in, only the rank and the batch size hold."""
    guessed = stand_ins(vm)
    if not guessed.reach(tensor):
        return meta
    is_batch = meta.ranked and meta.ndim > 1 and not guessed.explain(meta.sizes[0])
    return Meta(
        [size if is_batch and not axis else UNKNOWN for axis, size in enumerate(meta.sizes)],
        meta.dtype,
        None,
        meta.rest,
    )


def _is_in_model(where: Where) -> bool:
    return any(is_layer(site.frame.receiver) for site in (where, *where.callers()))


def _metas(vm: Machine, values: list[Value]) -> list[Meta]:
    """Those of the tensors among these values, and in the objects that a model returns."""
    held = [part for one in values for part in (one.attrs.values() if isinstance(one, Instance) else [one])]
    return [
        _shown(vm, tensor, meta)
        for tensor in tensors_in(held)
        for meta in metas_in([tensor.value if tensor.kind is Kind.PARTS else tensor.meta])
        if tensor.kind in (Kind.TENSOR, Kind.PARTS)
    ]


class Script(Checking, Eager):
    """The mode of an entry."""

    def __init__(self, run: Callable[[Machine, Conversion], None], settings: Settings) -> None:
        super().__init__(run)
        self.settings = settings
        self.notes_shapes = settings.shapes
        if not self.notes_shapes:
            self.run_twins_once()
        self.functions: set[Function] = set()
        self.frames: list[Frame] = []
        """Those of the script's own functions that have ended."""
        self._classes: set[object] = set()
        self._is_handed_on = False
        """Whether code that is not read has had a layer, and may have filled its weights."""

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        if not name.startswith(("torch.", "paddle.", "builtins.", "modellint.")) and any(map(is_layer, call.values())):
            self._is_handed_on = True
        return super().call_external(vm, name, call)

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        self.functions.add(function)
        return super().enter(vm, function, call)

    def leave(self, vm: Machine, frame: Frame) -> None:
        if vm.depth <= SCRIPT_DEPTH and not is_layer(frame.receiver):
            self.frames.append(frame)
        super().leave(vm, frame)

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        result = super().call_layer(vm, layer, call)
        if not self._depth and HAS_RUN not in layer.notes:
            layer.note(vm, HAS_RUN, True)
        if layer.cls not in self._classes and not self._is_handed_on:
            self._classes.add(layer.cls)
            where = vm.where(call.node)
            vm.facts += unfilled(vm, layer, self.functions, [where, *where.callers()][-1])
        return result


class Trial(Checking):
    """A model that the script does not call, or calls on inputs that are not known."""

    guesses = True

    def __init__(self) -> None:
        self.called: dict[str, bool] = {}

    def raised(self, vm: Machine, error: Raised) -> None:
        """A model that checks only what it holds, such as an empty memory bank, has yet to be fitted or loaded."""
        if not (error.where and (test := size_test(error.where)) and tests_own_state(error.where.at(test))):
            super().raised(vm, error)

    def call_reference(self, vm: Machine, callee: External, call: Call) -> Value | None:
        if callee.where is not None and not self.called.get(callee.name):
            self.called[callee.name] = TARGET not in callee.where.scopes
        return self.call_external(vm, callee.name, call)

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        """Real tensors have values."""


def has_shapes(call: Call) -> bool:
    return any(tensor.meta.ranked for tensor in tensors_in(call.values()))


def run(vm: Machine, conversion: Conversion) -> None:
    root, where = conversion.model, conversion.where
    mode = vm.observer = Trial()
    mode.notes_shapes = conversion.settings.shapes
    if not mode.notes_shapes:
        mode.run_twins_once()
    vm.scopes += (TARGET,)
    callee = vm.attribute(root, "forward", where.node)
    for examples in [[example] for example in conversion.examples[:MOST_EXAMPLES]] or [[]]:
        call, known = root_call(vm, callee, examples, where), len(vm.facts)
        is_shaped = has_shapes(call)
        for tensor in tensors_in(call.values()):
            tensor.framework = "paddle" if is_layer(root) and framework_of(root) == "paddle" else ""
            if tensor.meta == ANY_TENSOR:
                tensor.meta = Meta((), None, None, Symbol("...", Source.GUESS))
        try:
            root.call(vm, call)
        finally:
            _complete(vm, known)
    if len(conversion.examples) < 2:
        conversion.plain = PlainRun(mode.called, vm.gaps_since(0))
    if not is_shaped:
        vm.give_up(
            "the sizes of the inputs", where, "call the model on example inputs, or annotate them with jaxtyping"
        )


def _complete(vm: Machine, start: int) -> None:
    """What the later lines showed of an input's shape holds for the earlier ones too."""
    facts = facts_of(vm)
    for fact in vm.facts[start:]:
        if isinstance(fact, Named):
            fact.meta = facts.resolve(fact.meta if fact.meta.ranked else _shown(vm, fact.tensor, fact.tensor.meta))
        elif isinstance(fact, ModelCall):
            for metas in (fact.inputs, *(row.outputs for row in fact.calls)):
                metas[:] = map(facts.resolve, metas)
