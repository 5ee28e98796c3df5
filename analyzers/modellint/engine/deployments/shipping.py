"""Make the calls that a script would make to ship the model, so that a deployment is judged exactly as one."""

import ast
from collections.abc import Callable
from contextlib import suppress

from modellint.engine.deployments.arguments import Unresolved
from modellint.engine.deployments.building import input_names, lifted
from modellint.interpreter import (
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Call,
    Const,
    Dict,
    Items,
    Machine,
    OutOfBudget,
    Raised,
    Seq,
    Value,
    options,
    tuple_of,
)
from modellint.models.events import convert
from modellint.models.layers import framework_of, is_layer, set_training
from modellint.models.tensors import Tensor
from modellint.settings import Axis, Deployment, Input
from modellint.shapes import Size, Symbol
from modellint.tools import TOOLS
from modellint.tools.eager.mode import TARGET as EAGER
from modellint.tools.onnx.calls import uses_dynamo


class Shipment:
    def __init__(self, vm: Machine, deployment: Deployment, model: Value, returned: Call | None, node: ast.AST) -> None:
        self.vm = vm
        self.deployment = deployment
        self.model = model
        self.node = node
        self.layers = [one for one, _ in options(model) if is_layer(one)]
        self.framework = framework_of(self.layers[0])
        self.names, self.in_order = input_names(vm, model, deployment, node) if deployment.inputs else ([], 0)
        self.axes = {axis.name: axis for axis in deployment.axes}
        self.inputs = self.example(lambda axis: axis.example) if deployment.inputs else returned

    def ship(self) -> None:
        """Raises Unresolved."""
        for target in self.deployment.targets:
            if not TOOLS[target].frameworks:
                raise Unresolved("targets", f"`{target}` is checked only at its own calls", "Declare `onnx` instead.")
            if self.framework not in TOOLS[target].frameworks:
                raise Unresolved("targets", f"`{target}` cannot take a {self.framework} model")
        for layer in self.layers:
            set_training(self.vm, layer, FALSE)
        for target in self.deployment.targets:
            self._undone(lambda: _CALLS.get(target, Shipment.directly)(self, target))  # noqa: B023
        if self.inputs is not None and EAGER not in self.deployment.targets:
            self._undone(lambda: self.model.call(self.vm, self.symbolic()))

    def _undone(self, work: Callable[[], object]) -> None:
        """Each tool gets the model as it was built."""
        vm = self.vm
        with vm.sandbox(vm.observer, vm.limits.entry_steps, symbolic=False) as facts:
            try:
                work()
            except (Raised, OutOfBudget) as error:
                vm.stopped(error, vm.where(self.node))
        vm.facts += facts

    def call(self, name: str, *args: Value, **kwargs: Value) -> Value:
        return self.vm.call(self.vm.library.named(self.vm, name, self.node), self.node, *args, **kwargs)

    def example(self, size_of: Callable[[Axis], Size]) -> Call:
        values = [self._input(one, size_of) for one in self.deployment.inputs]
        return Call(values[: self.in_order], dict(list(zip(self.names, values))[self.in_order :]), self.node)

    def _input(self, given: Input, size_of: Callable[[Axis], Size]) -> Value:
        if given.value:
            return lifted(self.vm, ast.literal_eval(given.value), self.node)
        tensor = self.call(f"{self.framework}.randn", lifted(self.vm, self.deployment.example(given.shape), self.node))
        assert isinstance(tensor, Tensor)
        sizes = [size_of(self.axes[size]) if isinstance(size, str) else size for size in given.shape]
        tensor.meta = tensor.meta.new(sizes).to(given.dtype)
        return tensor

    def symbolic(self) -> Call:
        if not self.deployment.inputs:
            return self.inputs or Call([], {}, self.node)
        symbols = {
            axis.name: Symbol(axis.name, low=axis.low or 1, high=axis.high or float("inf"), example=axis.example)
            for axis in self.deployment.axes
        }
        return self.example(lambda axis: symbols[axis.name])

    def packed(self) -> tuple[Value, Value]:
        """`args` and `kwargs`."""
        if self.inputs is None:
            return UNKNOWN, NONE
        keywords = Dict(self.vm, dict(self.inputs.kwargs.items())) if self.inputs.kwargs else NONE
        return tuple_of(self.vm, *self.inputs.args), keywords

    def per_input(self, value_of: Callable[[Axis], Value]) -> list[Value]:
        """For each input, a table from the position of each named axis, or None."""
        tables = [
            {index: value_of(self.axes[size]) for index, size in enumerate(one.shape) if isinstance(size, str)}
            for one in self.deployment.inputs
        ]
        return [Dict(self.vm, dict(table.items())) if table else NONE for table in tables]

    def dynamic_shapes(self) -> dict[str, Value]:
        """An axis with a range must keep all of it. One without may be narrowed, but not fixed."""

        def dim(axis: Axis) -> Value:
            bounds = {key: Const(bound) for key, bound in (("min", axis.low), ("max", axis.high)) if bound}
            if bounds:
                return self.call("torch.export.Dim", Const(axis.name), **bounds)
            return self.vm.library.named(self.vm, "torch.export.Dim.DYNAMIC", self.node)

        dims = {name: dim(axis) for name, axis in self.axes.items()}
        specs = self.per_input(lambda axis: dims[axis.name])
        by_name = self.in_order < len(specs)
        shapes = Dict(self.vm, dict(zip(self.names, specs))) if by_name else tuple_of(self.vm, *specs)
        return {"dynamic_shapes": shapes} if dims else {}

    def export(self, target: str) -> None:
        self.call("torch.export.export", self.model, *self.packed(), **self.dynamic_shapes())

    def onnx(self, target: str) -> None:
        keywords, (args, kwargs) = self.dynamic_shapes(), self.packed()
        if keywords and not uses_dynamo(self.vm, None):
            names = [name or f"input_{index}" for index, name in enumerate(self.names)]
            axes = zip(names, self.per_input(lambda axis: Const(axis.name)))
            keywords = {
                "input_names": lifted(self.vm, names, self.node),
                "dynamic_axes": Dict(self.vm, {name: table for name, table in axes if table is not NONE}),
            }
        self.call("torch.onnx.export", self.model, args, Const("model.onnx"), kwargs=kwargs, **keywords)

    def trace(self, target: str) -> None:
        if self.inputs is not None and self.inputs.kwargs:
            named = Dict(self.vm, dict(zip(self.names, self.inputs.values())))
            traced = self.call("torch.jit.trace", self.model, example_kwarg_inputs=named)
        else:
            traced = self.call("torch.jit.trace", self.model, self.packed()[0])
        if self.axes:
            with suppress(Raised):
                traced.call(self.vm, self.example(lambda axis: axis.other))

    def compile(self, target: str) -> None:
        compiled = self.call("torch.compile", self.model, fullgraph=TRUE)
        if self.inputs is not None:
            compiled.call(self.vm, self.inputs)

    def to_static(self, target: str) -> None:
        def spec(given: Input) -> Value:
            if given.value:
                return lifted(self.vm, ast.literal_eval(given.value), self.node)
            shape = [None if isinstance(size, str) else size for size in given.shape]
            return self.call("paddle.static.InputSpec", lifted(self.vm, shape, self.node), Const(given.dtype))

        if self.in_order < len(self.names):
            raise Unresolved("inputs", "`to-static` takes inputs in the order of `forward`'s parameters")
        specs = [spec(one) for one in self.deployment.inputs] or (self.inputs.args if self.inputs else [])
        listed = Seq(self.vm, "list", Items(tuple(specs))) if specs else UNKNOWN
        self.call("paddle.jit.save", self.model, Const("model"), listed)

    def directly(self, target: str) -> None:
        """For a target that has no one call."""
        inputs = self.symbolic() if target == EAGER and self.inputs else self.inputs
        convert(self.vm, target, self.model, Call([], {}, self.node), target, [inputs] if inputs else [])


def _only_model(name: str) -> Callable[[Shipment, str], object]:
    return lambda shipment, target: shipment.call(name, shipment.model)


_CALLS: dict[str, Callable[[Shipment, str], object]] = {
    "fx": _only_model("torch.fx.symbolic_trace"),
    "script": _only_model("torch.jit.script"),
    "pickle": _only_model("pickle.dumps"),
    "deepcopy": _only_model("copy.deepcopy"),
    "trace": Shipment.trace,
    "export": Shipment.export,
    "onnx": Shipment.onnx,
    "compile": Shipment.compile,
    "to-static": Shipment.to_static,
}
