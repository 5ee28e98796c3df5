"""`torch.fx.symbolic_trace`: every argument of the root and every parameter is a Proxy."""

import ast
import re
from collections.abc import Hashable
from contextlib import suppress
from fnmatch import fnmatchcase

from modellint.interpreter import (
    NONE,
    TRUE,
    Bound,
    Call,
    Class,
    Const,
    External,
    Function,
    Instance,
    Machine,
    Plain,
    Raised,
    SourceModule,
    Unfollowed,
    Value,
    Where,
    constant,
    tuple_of,
)  # fmt: skip
from modellint.interpreter.objects import Opaque
from modellint.libraries.torch.layers import TRACED_THROUGH_FAILS
from modellint.libraries.torch.names import is_c_builtin
from modellint.libraries.transformers.kernels import is_kernel_layer
from modellint.models.events import Conversion
from modellint.models.inputs import unwrapped
from modellint.models.layers import hooks, is_layer
from modellint.models.mode import TensorUse
from modellint.models.stock_layers import stock_name, stock_result
from modellint.models.tensors import Kind, Origin, Tensor, Use, result_of_call, tensors_in
from modellint.syntax.nodes import method_name
from modellint.tools.fx.answers import TrainingFlag, TypeOfProxy
from modellint.tools.fx.buffers import Buffers
from modellint.tools.fx.facts import (
    DescriptorOnProxy,
    FrozenTraining,
    HookResultUsed,
    KernelLayerCalled,
    StockLayerTraced,
)
from modellint.tools.fx.handlers import handler_for
from modellint.tools.fx.input_copies import InputCopies
from modellint.tools.fx.observers import Observers
from modellint.tools.fx.operands import check_operands
from modellint.tools.fx.options import FxOptions
from modellint.tools.fx.texts import TextOfProxy, text_of
from modellint.tools.fx.tracers import TracerOfProxy
from modellint.tools.fx.type_tests import TypeTests
from modellint.tools.fx.wrapping import is_wrapped, may_return_none
from modellint.tools.tracing.limits import is_input
from modellint.tools.tracing.script_functions import is_script_method

_NUMBER_FORMAT = re.compile(r"%[-+ \d.]*[dfeg]")
_FROM_HOOK = "this hook receives it"
_MAKE_TEXT = frozenset({"builtins.str", "builtins.repr", "builtins.str.format"})
_TAKE_MESSAGES = ("torch._", "torch.profiler.", "torch.autograd.profiler.", "torch.cuda.nvtx.")
_KEYWORD = "modellint.keyword_of_root"
_HAS_TORCH_FUNCTION = "torch.overrides.has_torch_function"


class Fx(TypeTests):
    guards = frozenset({"torch.fx._symbolic_trace.is_fx_tracing", "torch.fx._symbolic_trace.is_fx_symbolic_tracing"})
    rebinds_in_place = True
    knows_sizes = False

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self.options = conversion.given(FxOptions)
        self.leaves: set[Instance] = set()
        self.first_calls: dict[Instance, Call] = {}
        """Of each layer that is traced through."""
        self.observers = Observers()
        self._buffers = Buffers()
        self._is_in_hook = False
        self._own_attributes: dict[Tensor, dict[Hashable, Value]] = {}
        """What the model has set on a parameter. Its Proxy gives another Proxy for each."""
        self._keys: set[Value] = set()
        """Stored in a dict, where the same Proxy finds its entry again."""
        self._copies = InputCopies()
        self._numpy_failed: set[object] = set()

    def is_leaf(self, layer: Instance) -> bool:
        cls, is_leaf = layer.cls, self.options.is_leaf
        chosen = self.conversion.alone or (is_leaf(layer) if is_leaf else None)
        if chosen is not None:
            return bool(chosen)
        if isinstance(cls, Class):
            return any(
                fnmatchcase(n, glob) for glob in self.conversion.settings.fx_leaves for n in (cls.name, cls.dotted)
            )
        return cls.name.startswith(("torch.nn.", "torch.ao.")) and cls.name != "torch.nn.Sequential"

    def call_layer(self, vm: Machine, layer: Instance, call: Call) -> Value | None:
        super().call_layer(vm, layer, call)
        if not self.is_leaf(layer):
            self.first_calls.setdefault(layer, call)
            return None
        self.leaves.add(layer)
        check_operands(vm, call.values(), call.node)
        self._copies.in_leaf = True
        result = stock_result(vm, layer, call)
        self._copies.in_leaf = False
        if not result.traced:
            result.traced, result.source = True, (result.where, "FX records this layer's call, and gives a Proxy")
        self._note_hook_results(vm, layer, call, result)
        return result

    def record_whole(self, vm: Machine, layer: Instance, call: Call) -> Value:
        """The model itself asks for a node that calls this layer."""
        super().call_layer(vm, layer, call)
        self.leaves.add(layer)
        result = self.hidden(vm, call)
        self._note_hook_results(vm, layer, call, result)
        return result

    def _note_hook_results(self, vm: Machine, layer: Instance, call: Call, result: Tensor) -> None:
        """A leaf's hooks do not run while tracing. They do here, on a marked output, to see whether it is used."""
        for hook in hooks(layer):
            if hook.kind == "post":
                output, facts, outer = result.fresh(), len(vm.facts), self._is_in_hook
                output.source, self._is_in_hook = (hook.where, _FROM_HOOK), True
                with suppress(Raised):
                    vm.call(hook.function, call.node, layer, tuple_of(vm, *call.args), output)
                self._is_in_hook = outer
                del vm.facts[facts:]

    def _note_use(self, vm: Machine, tensor: Tensor) -> None:
        if tensor.source is not None and tensor.source[1] is _FROM_HOOK and not self._is_in_hook:
            vm.record(HookResultUsed(tensor.source[0]))

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        base = stock_name(layer)
        cls = layer.cls if isinstance(layer.cls, Class) else None
        is_direct = method_name(call.node) == "forward"
        is_root = layer is self.conversion.model and cls is None
        is_entry = layer is self.conversion.model and self.entry is None
        if is_entry and str(base).startswith(("torch.nn.ConvTranspose", "torch.nn.MaxUnpool")):  # On `output_size`.
            vm.record(StockLayerTraced(vm.where(call.node), cls, str(base), is_root=True))
        elif base in TRACED_THROUGH_FAILS and (cls or is_direct or is_root) and call.arg(0).symbolic():
            vm.record(StockLayerTraced(vm.where(call.node), cls, str(base), is_root))

    def read_state(self, vm: Machine, tensor: Tensor, owner: Instance, name: str, node: ast.AST) -> Value:
        if tensor.traced or not is_layer(owner) or self.registry.is_hidden(owner):
            return tensor
        self.state_read.append((owner, name))
        seen = tensor.fresh()
        self.observers.read(seen, owner, name, vm.where(node))
        if tensor.role == "parameter" and (own := tensor.attributes(vm)):
            self._own_attributes[seen] = own
        if tensor.role == "parameter" or (tensor.origin is Origin.BUFFER and self.options.proxy_buffers):
            seen.traced, seen.source = True, (vm.where(node), f"FX makes a Proxy of the {tensor.role} `{name}`")
        elif tensor.role == "buffer":
            seen.extra = (owner, name)
        if not seen.traced and not self._leftovers.wrote(owner, name) and not self.is_new(vm, owner):
            self._buffers.read(seen, owner, name)
        return seen

    def stored(self, vm: Machine, owner: Instance, name: str, value: Value, node: ast.AST) -> Value:
        self._buffers.stored(vm, owner, name, value, node)
        return super().stored(vm, owner, name, value, node)

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        super().operated(vm, operands, result, node)
        self._copies.used(operands)
        for operand in operands:
            self._note_use(vm, operand)
            self._buffers.used(operand, result)
            self.observers.operated(operand)

    def returned(self, vm: Machine, result: Value) -> None:
        super().returned(vm, result)
        for tensor in tensors_in([result]):
            self._note_use(vm, tensor)
        vm.facts += [*self._buffers.facts(), *self._copies.facts()]

    def read_training(self, vm: Machine, layer: Instance, flag: Value, node: ast.AST) -> Value:
        return TrainingFlag(bool(flag.value), vm.where(node)) if isinstance(flag, Const) else flag

    def froze(self, vm: Machine, flag: TrainingFlag, call: Where | None, function: str) -> None:
        if not self.options.both_modes:
            vm.record(FrozenTraining(flag.where, flag.value, call, function))

    def tensor_attribute(self, vm: Machine, tensor: Tensor, name: str, node: ast.AST) -> Value | None:
        self.observers.used(tensor)
        if self._own_attributes.get(tensor, {}).get(name) is NONE:
            unset = tensor.derive(vm.where(node))
            unset.role = "unset"
            return unset
        if tensor.role == "variadic" and name in ("get", "pop"):
            return Bound(External(_KEYWORD), tensor)
        if tensor.traced and name in ("tracer", "node"):
            return TracerOfProxy(self.conversion.model) if name == "tracer" else Plain()
        is_constant = tensor.role == "parameter" and self.options.constant_shapes
        return Plain() if is_constant and name in ("shape", "size", "ndim", "dim", "numel") else None

    def _hides(self, vm: Machine, call: Call, callee: Function | External) -> bool:
        options, function = self.options, callee if isinstance(callee, Function) else None
        if callee in options.wrapped or (options.wraps and options.wraps(callee)) or is_wrapped(vm, call, function):
            return True
        return function is not None and any(
            isinstance(m, SourceModule) and m.module.path == function.where.path for m in options.wrapped_modules
        )

    def enter(self, vm: Machine, function: Function, call: Call) -> Value | None:
        if is_script_method(function) and call.arg(0) is not self.root and any(v.symbolic() for v in call.values()):
            return self.hidden(vm, call)  # FX records the call of a compiled method.
        if function.owner is None and self._hides(vm, call, function) and any(v.symbolic() for v in call.values()):
            result = self.hidden(vm, call)
            if may_return_none(unwrapped(function) or function):
                self.optional_results[result] = vm.where(call.node)
            return result
        if is_kernel_layer(function):
            vm.record(KernelLayerCalled(vm.where(call.node), function, call))
        return None

    def hidden(self, vm: Machine, call: Call) -> Tensor:
        check_operands(vm, call.values(), call.node)
        result = result_of_call(vm, call)
        result.traced, result.extra = True, Plain()
        return result

    def call_reference(self, vm: Machine, callee: External, call: Call) -> Value | None:
        if (
            callee.where is not None
            and callee.name.startswith("torch.Tensor.")
            and is_c_builtin(callee.name)
            and call.arg(0).symbolic()
        ):
            vm.record(DescriptorOnProxy(vm.where(call.node), callee.name, callee.where))
        return self.call_external(vm, callee.name, call)

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        self.note_call(vm, name, call)
        self._buffers.called(vm, name, call)
        self.observers.called(name, call)
        values = call.values()
        for text in values if name.startswith("torch.") and not name.startswith(_TAKE_MESSAGES) else ():
            if type(text) is TextOfProxy:
                text.used(vm, call.node)
        if name.startswith("modellint.Layer") or not any(value.symbolic() for value in values):
            return None
        if name == "copy.deepcopy" and isinstance(original := call.arg(0), Tensor) and is_input(original):
            return self._copies.copy(original, vm.where(call.node))
        if name == _KEYWORD and isinstance(keywords := call.args[0], Tensor):
            found = keywords.derive(vm.where(call.node), Kind.ARGUMENT)
            found.role, found.extra = "keyword", call.get(2) or NONE
            return found
        if self._hides(vm, call, External(name)):
            result, tensors = self.hidden(vm, call), list(tensors_in(values))
            if name == "builtins.len" or (name.startswith("builtins.") and not any(t.holds_data for t in tensors)):
                result.kind = Kind.SIZE
            return result
        if name == "builtins.hasattr" and isinstance(subject := call.arg(0), Tensor):
            return self.has_attribute(vm, subject, call)
        if name in _MAKE_TEXT and (made := text_of(values)):
            return made
        if name == "builtins.type" and isinstance(subject := call.arg(0), Tensor) and len(call.args) == 1:
            return TypeOfProxy(subject)
        if name.startswith(_HAS_TORCH_FUNCTION):
            return TRUE
        if name == "torch.overrides.handle_torch_function":
            return self.hidden(vm, call)
        if name.startswith(("torch.", "math.")) and any(tensor.traced for tensor in tensors_in(values)):
            check_operands(vm, values, call.node)
        for value in values:
            if type(value) is TrainingFlag and name.startswith("torch."):
                is_off = "dropout" in name and constant(call.get(1, "p")) == 0
                if not is_off:
                    self.froze(vm, value, vm.where(call.node), name)
        return None

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        if tensor.kind is Kind.ARRAY and vm.frame in self._numpy_failed:
            return  # It only follows from the call that failed first.
        if use is Use.KEY and tensor in self._keys:
            return
        if use is Use.NUMPY_CALL:
            self._numpy_failed.add(vm.frame)
        if use is Use.MATH and not self.options.wraps_math:
            use = Use.NUMBER
        where = vm.where(node)
        if tensor.traced and (handler := handler_for(use, where, self.conversion.where.frame)):
            vm.record(TensorUse(where, use, tensor, detail, container, handler))
            vm.record(Unfollowed(handler, "what runs once FX's exception is caught"))
        else:
            super().use(vm, use, tensor, node, detail, container)

    def formatted(self, vm: Machine, parts: list[Value]) -> Value | None:
        return text_of(parts)

    def hashed(self, vm: Machine, key: Value, node: ast.AST) -> None:
        if isinstance(node, ast.Assign):
            self._keys.add(key)

    def tensor_operator(
        self, vm: Machine, operator: str, tensor: Tensor, other: Value | None, node: ast.AST
    ) -> Value | None:
        if not tensor.traced or other is None:
            return None
        self.observers.operator(operator, tensor, other, node)
        if operator == "Mod" and _NUMBER_FORMAT.search(text if isinstance(text := constant(other), str) else ""):
            self.use(vm, Use.FORMAT, tensor, node)
        if isinstance(other, Opaque) and other.name.startswith("numpy.") and isinstance(node, ast.BinOp):
            left = node.left
            is_left = isinstance(left, (ast.Name, ast.Attribute)) and vm.evaluate_or_unknown(left) is other
            if (is_left or left is other.where.node) and not other.name.startswith("numpy.random."):
                self.use(vm, Use.NUMPY_CALL, tensor, node, "operator")
                return None
        check_operands(vm, [other], node)
        return None

    def test(self, vm: Machine, tensor: Tensor, node: ast.AST) -> bool | None:
        """Behind a test of `kwargs.get(name)` lies only the way of the default, as nobody passes that keyword."""
        super().test(vm, tensor, node)
        return bool(tensor.extra.value) if tensor.role == "keyword" and isinstance(tensor.extra, Const) else None

    def to_number(self, vm: Machine, tensor: Tensor, function: str, node: ast.AST) -> Value:
        self.use(vm, Use.NUMBER, tensor, node, function)
        return Plain()

    def length(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        self.use(vm, Use.LENGTH, tensor, node)
        return Plain(int)
