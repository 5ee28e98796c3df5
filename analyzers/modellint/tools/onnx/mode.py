"""Each exporter: its capture, then what it makes of the graph."""

import ast
from dataclasses import fields, replace

from modellint.interpreter import TRUE, Call, Instance, Machine, Unfollowed, Value, boolean, constant
from modellint.models.events import Conversion
from modellint.models.layers import is_layer, training_flag
from modellint.models.mode import Mode
from modellint.models.tensors import Kind, Tensor, Use
from modellint.tools.export.mode import Export
from modellint.tools.jit_trace.mode import Trace
from modellint.tools.onnx import sizes
from modellint.tools.onnx.facts import DEFAULT, LEGACY, AxisRefused, OnnxOptions, TrainingMode, Untranslated
from modellint.tools.onnx.operators import Operators
from modellint.tools.tracing.capture import Capture, CaptureOptions

DYNAMO_BY_DEFAULT = (2, 9)
_ONLY_STRICT_TAKES = (Use.NUMPY, Use.NUMPY_CALL, Use.BRANCH)


class _Translating(Capture):
    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self.operators = Operators(conversion.given(OnnxOptions))

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        self.operators.called(vm, name, call)
        if name.endswith("_") and not name.endswith("__") and isinstance(tensor := call.get(0), Tensor):
            self.operators.written(tensor, call.values()[1:])
        return super().call_external(vm, name, call)

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        self.operators.layer_called(vm, call)
        return super().call_layer(vm, layer, call)

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        super().stock_forward(vm, layer, call)
        self.operators.layer_ran(vm, layer, call)

    def item_set(self, vm: Machine, tensor: Tensor, key: Value, value: Value, node: ast.AST) -> None:
        super().item_set(vm, tensor, key, value, node)
        self.operators.written(tensor, [key, value])

    def returned(self, vm: Machine, result: Value) -> None:
        super().returned(vm, result)
        self.operators.returned(vm, result)


class Legacy(_Translating, Trace):
    pass


class Default(_Translating, Export):
    """With `strict=None` it is the first capture, and leaves out what the second would take."""

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self.runs_python = not self.strict
        self.needs_strict = False
        self._is_training = False

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        known = len(vm.facts)
        super().use(vm, use, tensor, node, detail, container)
        if use in _ONLY_STRICT_TAKES and tensor.traced and tensor.kind is Kind.TENSOR and len(vm.facts) == known:
            self.needs_strict |= not vm.conditions and not vm.guarded

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        super().stock_forward(vm, layer, call)
        name, root = layer.class_name, self.root
        differs = name == "Dropout" and constant(layer.attrs.get("p"))
        if differs and is_layer(root) and training_flag(root) is training_flag(layer) is TRUE and not self._is_training:
            self._is_training = True
            vm.record(TrainingMode(self.conversion.where, name, vm.where(call.node)))

    def finish(self, vm: Machine) -> None:
        vm.facts += sizes.judge(self.size_guards, self.sizes)
        self.needs_strict |= any(isinstance(fact, AxisRefused) for fact in vm.facts)


def is_default(vm: Machine) -> bool:
    version = vm.world.project.version("torch")
    return version is None or version >= DYNAMO_BY_DEFAULT


def run(vm: Machine, conversion: Conversion) -> None:
    if not isinstance(conversion.options, OnnxOptions):  # No call is in sight, so it has the exporter's defaults.
        given = conversion.given(CaptureOptions)
        shared = {one.name: getattr(given, one.name) for one in fields(CaptureOptions)}
        conversion.options = replace(
            OnnxOptions(**shared), via=DEFAULT if is_default(vm) else LEGACY, onnx=True, strict=None
        )
    options = conversion.given(OnnxOptions)
    if options.via == LEGACY:
        if options.training is not None and is_layer(model := conversion.model):
            node = conversion.where.node
            vm.call(vm.attribute(model, "train", node), node, boolean(options.training))
        return Legacy(vm, conversion).run(vm)
    conversion.options = options = replace(options, dynamic=sizes.as_exported(options.dynamic))
    first, facts = Default(vm, conversion), []
    try:
        with vm.sandbox(Mode()) as facts:
            first.run(vm)
    finally:
        vm.observer = first
        if not options.via:
            vm.facts += [fact for fact in facts if isinstance(fact, (Untranslated, Unfollowed))]
        elif not first.needs_strict:
            vm.facts += facts
    if options.via and first.needs_strict:
        conversion.options = replace(options, strict=True)
        Default(vm, conversion).run(vm)
    return None
