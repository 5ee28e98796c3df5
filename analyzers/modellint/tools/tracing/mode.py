"""What every torch tracer has in common: it runs `forward` once, and keeps only the tensor operations."""

import ast
from collections.abc import Callable

from modellint.interpreter import Call, Fact, Function, Instance, Machine, Value, Where
from modellint.interpreter.described import each
from modellint.models.events import Conversion
from modellint.models.tensors import Kind, Tensor, tensors_in
from modellint.tools.tracing.constants import Constants, Literals
from modellint.tools.tracing.limits import DISTRIBUTIONS, LIMITS, TRACED_DRAW, Limit, validates
from modellint.tools.tracing.recording import Recording, builds_layer
from modellint.tools.tracing.unregistered import Registry

ACCUMULATING = frozenset(
    each("torch.Tensor", "add_ sub_ mul_ div_ addcmul_ addmm_ lerp_")
    + each("torch.Tensor", "scatter_ scatter_add_ index_add_ index_fill_ masked_fill_")
)
_DRAWS = frozenset(each("torch.Tensor", "sample rsample sample_n"))


class LostUpdate(Fact):
    """An augmented assignment at `where` changes a tensor that is then used under another name."""

    used: Where


class RefusedCall(Fact):
    limit: Limit


class DistributionBuilt(Fact):
    """A distribution is made from a traced tensor."""

    name: str
    tensor: Tensor
    validates: bool


class DataAssigned(Fact):
    """`tensor.data = value`, where either is traced."""

    tensor: Tensor
    value: Value


class Tracing(Recording):
    rebinds_in_place = False
    """Whether the tool takes `a += b` for `a = a + b`."""

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm)
        self.conversion = conversion
        self.root = conversion.model
        self.entry: Function | None = None
        """The root's `forward` below its decorators, for a tool that reads its signature."""
        self.registry = Registry(self.root)
        self.layers_called: list[tuple[Instance, Where]] = []
        """In order, with repeats. In a large model, the inside of a repeated call is left out."""
        self.state_read: list[tuple[Instance, str]] = []
        self._built: set[ast.AST] = set()
        """The calls that made a distribution from a traced tensor. A tensor stands for each."""
        self._constants = Constants() if conversion.target == "fx" else Literals()

    def run_again(self, run: Callable[[], Value]) -> Value:
        called, read = len(self.layers_called), len(self.state_read)
        result = run()
        del self.layers_called[called:], self.state_read[read:]
        return result

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        self.layers_called.append((layer, vm.where(call.node)))
        self.registry.layer_called(vm, layer, self.is_new(vm, layer), call.node)
        return None

    def note_call(self, vm: Machine, name: str, call: Call) -> None:
        """Each tool calls it for every described function."""
        self._draws.called(vm, name, call)
        self.consulted(vm, name, call)
        if name == "torch.nn.Parameter":
            self.registry.made_in_forward.add(call.node)
        if name in LIMITS and not builds_layer(where := vm.where(call.node)):
            vm.facts += [RefusedCall(where, limit) for limit in LIMITS[name] if limit.applies(call)]
        if name in ACCUMULATING and isinstance(tensor := call.arg(0), Tensor):
            self._constants.accumulated(vm, tensor, call.values()[1:], call.node)
        elif name in DISTRIBUTIONS and (traced := [one for one in tensors_in(call.values()) if one.traced]):
            where = vm.where(call.node)
            self._built.add(call.node)
            vm.record(DistributionBuilt(where, name, max(traced, key=lambda one: one.origin), validates(call, where)))
        elif name in _DRAWS and isinstance(made := call.arg(0), Tensor) and made.where.node in self._built:
            vm.record(RefusedCall(vm.where(call.node), TRACED_DRAW))

    def update_in_place(
        self, vm: Machine, tensor: Tensor, operator: str, other: Value, node: ast.AugAssign
    ) -> Value | None:
        self._constants.accumulated(vm, tensor, [other], node)
        if not (tensor.traced and isinstance(node.target, ast.Name) and tensor.holds_data and self.rebinds_in_place):
            return None
        result = vm.operate(operator, tensor, other, node)
        if tensor.kind is Kind.TENSOR and not tensor.role:
            (tensor.base or tensor).stale = vm.where(node)
            if isinstance(result, Tensor):
                result.base = tensor.base
        return result

    def item_set(self, vm: Machine, tensor: Tensor, key: Value, value: Value, node: ast.AST) -> None:
        self._constants.accumulated(vm, tensor, [key], node)
        if not isinstance(node, ast.AugAssign):
            self._constants.overwritten(vm, tensor, value, node)

    def data_set(self, vm: Machine, tensor: Tensor, value: Value, node: ast.AST) -> None:
        if (tensor.traced or value.symbolic()) and not builds_layer(where := vm.where(node)):
            vm.record(DataAssigned(where, tensor, value))

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        for operand in operands:
            if operand.stale is not None:
                self.used_stale(vm, operand, vm.where(node))
            if operand.role == "parameter" and not operand.traced:
                self.registry.parameter_used(vm, operand, result)
        self._leftovers.used(vm, operands, node)
        self._constants.operated(vm, operands, result)

    def used_stale(self, vm: Machine, tensor: Tensor, used: Where) -> None:
        if tensor.stale is not None:
            vm.record(LostUpdate(tensor.stale, used))
            tensor.stale = None

    def returned(self, vm: Machine, result: Value) -> None:
        for tensor in tensors_in([result]):
            self.used_stale(vm, tensor, tensor.where)
