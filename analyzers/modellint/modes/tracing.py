"""What every torch tracer has in common: it runs `forward` once, and keeps only the tensor operations."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from modellint.interpreter import Call, Const, Dict, Fact, Instance, Machine, OneOf, Plain, Seq, Value, Where, options
from modellint.semantics.events import Conversion
from modellint.semantics.layers import descendants, is_layer, state
from modellint.semantics.mode import Mode
from modellint.semantics.tensors import Kind, Origin, Tensor, tensors_in


@dataclass(eq=False)
class UnregisteredLayer(Fact):
    """A layer that is no submodule of the root is called."""

    layer: Instance
    has_parameters: bool
    is_trainable: bool
    built_in_forward: bool
    holder: Where | None
    """The assignment of the plain list or dict that holds it."""


@dataclass(eq=False)
class CarriedState(Fact):
    """One call sets an attribute at `where`, and the next reads it."""

    name: str
    read: Where
    is_buffer: bool


@dataclass(eq=False)
class RandomDraw(Fact):
    """A random value that the tool does not follow."""

    function: str


@dataclass(eq=False)
class LostUpdate(Fact):
    """An augmented assignment at `where` changes a tensor that is then used under another name."""

    used: Where


class Carried(Value):
    """What one call left in an attribute, while the next call runs."""

    __slots__ = ("is_buffer", "value", "written")
    reactive = True

    def __init__(self, value: Value, written: Where, is_buffer: bool) -> None:
        self.value = value
        self.written = written
        self.is_buffer = is_buffer

    def read_from(self, vm: Machine, owner: Instance, name: str, node: ast.AST) -> Value:
        is_own_update = isinstance(self.written.node, ast.AugAssign) and node is self.written.node.target
        read = vm.where(node)
        if self.is_buffer or not (is_own_update or _only_reports(read)):
            vm.record(CarriedState(self.written, name, read, self.is_buffer))
        return self.value


def _only_reports(where: Where) -> bool:
    """Whether the statement is a bare call, such as a log message, or a test that guards only those."""
    statement = where.statement()
    body = [*statement.body, *statement.orelse] if isinstance(statement, ast.If) else [statement]
    return all(isinstance(line, ast.Expr) for line in body)


class Tracing(Mode):
    rebinds_in_place = False
    """Whether the tool takes `a += b` for `a = a + b`."""

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        self.conversion = conversion
        self.root = conversion.model
        self.registered = descendants(self.root) if is_layer(self.root) else {}
        """Every submodule, with its dotted name."""
        self.layers_called: list[tuple[Instance, Where]] = []
        """In order, with repeats. In a large model, the inside of a repeated call is left out."""
        self.state_read: list[tuple[Instance, str]] = []
        self._began = vm.heap.mark().number
        self._written: dict[tuple[Instance, str], tuple[Where, bool]] = {}
        self._second_call = False

    def call_twice(self, vm: Machine, run: Callable[[], Value]) -> Value:
        """Run the model, then once more if it left anything behind."""
        result = run()
        if self._written:
            facts, called, read = len(vm.facts), len(self.layers_called), len(self.state_read)
            for (owner, name), (where, is_buffer) in self._written.items():
                if name in owner.attrs:
                    vm.heap.write(owner.epoch, owner.attrs, name, Carried(owner.attrs[name], where, is_buffer))
            self._second_call, vm.summaries.results = True, {}
            run()
            vm.facts[facts:] = [fact for fact in vm.facts[facts:] if isinstance(fact, CarriedState)]
            del self.layers_called[called:], self.state_read[read:]
            self._written, self._second_call = {}, False
        return result

    def is_new(self, vm: Machine, thing: Instance) -> bool:
        return thing.epoch.heap is vm.heap and thing.epoch.number >= self._began

    def stored(self, vm: Machine, owner: Instance, name: str, value: Value, node: ast.AST) -> Value:
        if self.is_new(vm, owner):
            return value
        old = owner.attrs.get(name)
        is_buffer = isinstance(old, Tensor) and old.role in ("buffer", "transient")
        counts = isinstance(node, ast.AugAssign) and (isinstance(value, (Const, Plain)) or is_buffer)
        if self._second_call:
            return Carried(value, old.written, old.is_buffer) if counts and isinstance(old, Carried) else value
        if counts or any(tensor.origin is Origin.INPUT for tensor in tensors_in([value])):
            self._written.setdefault((owner, name), (vm.where(node), is_buffer))
        return value

    def drew_random(self, vm: Machine, name: str, result: Value, where: Where) -> None:
        if not result.symbolic() and not _builds_layer(where):
            vm.record(RandomDraw(where, name))

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        self.layers_called.append((layer, vm.where(call.node)))
        if self.registered and layer not in self.registered:
            is_new, holder = self.is_new(vm, layer), self._holder(layer)
            # Otherwise it may have been registered by code that was not followed.
            if is_new or holder is not None or layer.epoch.heap is not vm.heap:
                weights = [tensor for part in descendants(layer) for _, tensor in state(part, "parameter")]
                trains = any(weight.grad for weight in weights)
                vm.record(UnregisteredLayer(vm.where(call.node), layer, bool(weights), trains, is_new, holder))
            self.registered = descendants(layer) | self.registered
        return None

    def _holder(self, layer: Instance) -> Where | None:
        for owner in self.registered:
            for name, value in owner.attrs.items():
                if isinstance(value, (Seq, Dict, OneOf)) and _holds(value, layer, 3):
                    return owner.stores.get(name)
        return None

    def update_in_place(
        self, vm: Machine, tensor: Tensor, operator: str, other: Value, node: ast.AugAssign
    ) -> Value | None:
        if not (tensor.traced and isinstance(node.target, ast.Name) and tensor.holds_data and self.rebinds_in_place):
            return None
        result = vm.operate(operator, tensor, other, node)
        if tensor.kind is Kind.TENSOR and not tensor.role:
            (tensor.base or tensor).stale = vm.where(node)
            if isinstance(result, Tensor):
                result.base = tensor.base
        return result

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        for operand in operands:
            if operand.stale is not None:
                self.used_stale(vm, operand, vm.where(node))

    def used_stale(self, vm: Machine, tensor: Tensor, used: Where) -> None:
        if tensor.stale is not None:
            vm.record(LostUpdate(tensor.stale, used))
            tensor.stale = None

    def returned(self, vm: Machine, result: Value) -> None:
        for tensor in tensors_in([result]):
            self.used_stale(vm, tensor, tensor.where)


def _builds_layer(where: Where) -> bool:
    return any(site.frame.name.endswith(".__init__") for site in (where, *where.callers()))


def _holds(container: Value, layer: Instance, depth: int) -> bool:
    for value, _ in options(container):
        items = (
            value.content.values if isinstance(value, Seq) else value.table.values() if isinstance(value, Dict) else ()
        )
        for item in items:
            if any(one is layer for one, _ in options(item)) or (depth and _holds(item, layer, depth - 1)):
                return True
    return False
