"""`torch.fx.symbolic_trace`: every argument of the root and every parameter is a Proxy."""

import ast
import re
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from modellint.interpreter import (
    FALSE,
    NONE,
    TRUE,
    UNKNOWN,
    Bound,
    Call,
    Class,
    Const,
    Descriptor,
    External,
    Fact,
    Function,
    Instance,
    Machine,
    Plain,
    Raised,
    Seq,
    SourceModule,
    Unfollowed,
    Unknown,
    Value,
    Where,
    constant,
    tuple_of,
    unfollowed_call,
)  # fmt: skip
from modellint.interpreter.objects import Opaque
from modellint.libraries.torch.layers import TRACED_THROUGH_FAILS
from modellint.libraries.torch.names import is_c_builtin
from modellint.models.events import Conversion
from modellint.models.inputs import Parameter, given, guess, input_tensor, parameters, unwrapped
from modellint.models.layers import hooks, is_layer
from modellint.models.mode import TensorUse
from modellint.models.stock_layers import stock_name, stock_result
from modellint.models.tensors import Kind, Origin, Tensor, Use, result_of_call, tensors_in
from modellint.syntax.nodes import method_name
from modellint.tools.fx.answers import Misled, TrainingFlag, TypeOfProxy
from modellint.tools.fx.buffers import Buffers
from modellint.tools.fx.facts import DescriptorOnProxy
from modellint.tools.fx.handlers import handler_for
from modellint.tools.fx.input_copies import InputCopies
from modellint.tools.fx.operands import check_operands
from modellint.tools.fx.options import FxOptions
from modellint.tools.fx.texts import TextOfProxy
from modellint.tools.fx.tracers import TracerOfProxy
from modellint.tools.fx.wrapping import is_wrapped, may_return_none
from modellint.tools.tracing.limits import STATIC_FORWARD, is_input, lacks
from modellint.tools.tracing.mode import RefusedCall, Tracing
from modellint.tools.tracing.traced_values import RootArgument

_PROXY_CLASSES = frozenset({"torch.fx.Proxy", "builtins.object"})
_NUMBER_FORMAT = re.compile(r"%[-+ \d.]*[dfeg]")
_FROM_HOOK = "this hook receives it"
_KEYWORD = "modellint.keyword_of_root"
_HAS_TORCH_FUNCTION = "torch.overrides.has_torch_function"


@dataclass(eq=False)
class WrongTypeTest(Fact):
    """A type test on a Proxy steers the code the other way, and nothing raises."""

    subject: Tensor


@dataclass(eq=False)
class TestRaises(Fact):
    """The statement at `where` raises because a test gave another answer for a Proxy."""

    answer: Misled


@dataclass(eq=False)
class OptionalArgument(Fact):
    """An argument of the root that may be left out is tested against None."""

    parameter: Parameter


@dataclass(eq=False)
class OptionalResult(Fact):
    """The result of a function that FX records whole, and that may be None, is tested against None."""

    call: Where


@dataclass(eq=False)
class FrozenTraining(Fact):
    """`self.training` steers a branch, or goes into the traced `call` of `function`."""

    training: bool
    call: Where | None
    function: str


@dataclass(eq=False)
class StockLayerTraced(Fact):
    """FX goes into torch's own `forward`, which branches on its input."""

    cls: Class | None
    """The subclass. None when the `forward` of torch's own class is called directly."""
    base: str
    is_root: bool = False


@dataclass(eq=False)
class HookResultUsed(Fact):
    """`forward` uses what the hook registered at `where` keeps of a leaf's output."""


class Fx(Tracing):
    guards = frozenset({"torch.fx._symbolic_trace.is_fx_tracing", "torch.fx._symbolic_trace.is_fx_symbolic_tracing"})
    rebinds_in_place = True
    knows_sizes = False

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        super().__init__(vm, conversion)
        self.options = conversion.given(FxOptions)
        self.leaves: set[Instance] = set()
        self.first_calls: dict[Instance, Call] = {}
        """Of each layer that is traced through."""
        self.repaired: set[ast.AST] = set()
        """Tests that were seen to raise. They get the real answer, so that what lies behind them is found too."""
        self._steering: tuple[Misled, Where, int, Fact | None] | None = None
        self._optional: dict[Tensor, Parameter] = {}
        self._optional_results: dict[Tensor, Where] = {}
        self._buffers = Buffers()
        self._is_in_hook = False
        self._own_attributes: dict[Tensor, dict[Hashable, Value]] = {}
        """What the model has set on a parameter. Its Proxy gives another Proxy for each."""
        self._keys: set[Value] = set()
        """Stored in a dict, where the same Proxy finds its entry again."""
        self._copies = InputCopies()
        self._numpy_failed: set[object] = set()

    def proxies(self, vm: Machine, callee: Value) -> Call:
        """The call that FX makes."""
        call = Call([], {}, self.conversion.where.node)
        concrete, examples = self.conversion.options.concrete_args, self.conversion.examples
        for parameter in parameters(vm, callee):
            example = given(examples[0] if examples else None, parameter)
            value = (
                concrete.get(parameter.name) or concrete.get(parameter.position) or self._proxy(vm, parameter, example)
            )
            if parameter.position is None:
                call.kwargs[parameter.name] = value
            else:
                call.args.append(value)
        if unwrapped(callee) is None:
            call.args.append(input_tensor(self.conversion.where, "input"))
        return call

    def _proxy(self, vm: Machine, parameter: Parameter, example: Value | None) -> Tensor:
        eager = example if isinstance(example, (Tensor, Seq, Const)) else guess(vm, parameter)
        proxy = input_tensor(parameter.where, parameter.name, eager if isinstance(eager, Tensor) else None)
        if constant(eager, True) is None or (constant(parameter.default, True) is None and example is None):
            self._optional[proxy] = parameter
            eager = guess(vm, parameter._replace(default=None))
        if isinstance(eager, Seq) and next(tensors_in([eager]), None):
            proxy.kind = Kind.PARTS
        elif not isinstance(eager, Tensor) and not (isinstance(eager, Unknown) and not parameter.annotation):
            proxy.kind = Kind.ARGUMENT
        if proxy.kind is not Kind.TENSOR:
            proxy.source = (parameter.where, RootArgument.saying(f"`{parameter.name}` too"))
        proxy.extra = eager if not isinstance(eager, Tensor) else None
        if example is None and not parameter.annotation and proxy.extra is None:
            proxy.extra = UNKNOWN
        return proxy

    def trace(self, vm: Machine, callee: Value) -> Value:
        call, function = self.proxies(vm, callee), unwrapped(callee)
        self.entry = function
        outer = callee.function if isinstance(callee, Bound) else callee
        if function is None or not isinstance(outer, Function):
            return callee.call(vm, call)
        call = call.with_args([callee.receiver, *call.args]) if isinstance(callee, Bound) else call
        variables = outer.bind_arguments(vm, call)
        arguments = function.node.args
        for star, own in ((arguments.vararg, outer.node.args.vararg), (arguments.kwarg, outer.node.args.kwarg)):
            if star is not None and own is not None:
                where = function.where.at(star)
                proxy = variables[own.arg] = input_tensor(where, star.arg)
                proxy.kind, proxy.role = Kind.ARGUMENT, "variadic"
                proxy.source = (where, RootArgument.saying(f"and one of all `{star.arg}` together"))
        return outer.run(vm, variables, call)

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
        if function.owner is None and self._hides(vm, call, function) and any(v.symbolic() for v in call.values()):
            result = self.hidden(vm, call)
            if may_return_none(unwrapped(function) or function):
                self._optional_results[result] = vm.where(call.node)
            return result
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
        values = call.values()
        for text in values if name.startswith("torch.") else ():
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
            return self._has_attribute(vm, subject, call)
        if name == "builtins.str" and isinstance(subject := call.arg(0), Tensor) and subject.kind is Kind.META:
            return TextOfProxy(subject)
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

    def hashed(self, vm: Machine, key: Value, node: ast.AST) -> None:
        if isinstance(node, ast.Assign):
            self._keys.add(key)

    def tensor_operator(
        self, vm: Machine, operator: str, tensor: Tensor, other: Value | None, node: ast.AST
    ) -> Value | None:
        if not tensor.traced or other is None:
            return None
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

    def is_none(self, vm: Machine, tensor: Tensor, node: ast.AST) -> Value:
        if tensor in self._optional_results and isinstance(node, ast.Compare):
            vm.record(OptionalResult(vm.where(node), self._optional_results[tensor]))
        if tensor.role == "unset":
            vm.record(WrongTypeTest(vm.where(node), tensor))
        if tensor not in self._optional:
            return FALSE
        return TRUE if node in self.repaired else Misled(False, tensor, vm.where(node))

    def is_instance(self, vm: Machine, tensor: Tensor, classes: list[Value], node: ast.AST) -> Value:
        if not tensor.traced:
            return tensor.eager_instance(vm, classes)
        if any(isinstance(cls, External) and cls.name in _PROXY_CLASSES for cls in classes):
            return TRUE
        if not all(isinstance(cls, (Class, External)) for cls in classes):
            return Plain(bool)
        eager = tensor.extra.is_instance(vm, classes, node) if tensor.is_guess else tensor.eager_instance(vm, classes)
        if tensor.extra is UNKNOWN:  # The first argument is most likely a tensor.
            eager = tensor.eager_instance(vm, classes)
        if eager is FALSE:
            return FALSE
        return TRUE if node in self.repaired else Misled(False, tensor, vm.where(node), eager is TRUE)

    def _has_attribute(self, vm: Machine, tensor: Tensor, call: Call) -> Value:
        """A Proxy has every attribute."""
        name = constant(call.get(1))
        if tensor.has_attribute(vm, name or "", call.node) is not False and not lacks(tensor, name):
            return TRUE
        is_certain = not tensor.is_guess or tensor.extra is UNKNOWN
        return FALSE if call.node in self.repaired else Misled(True, tensor, vm.where(call.node), is_certain)

    def misled(self, vm: Machine, answer: Misled, node: ast.AST) -> None:
        """A wrong answer steers the code at `node`."""
        if self._steering is not None and self._steering[0].test is answer.test:
            return
        where = vm.where(node)
        fact: Fact | None = None
        if answer.is_none_test:
            fact = OptionalArgument(where, self._optional[answer.subject])
        elif answer.is_certain:
            fact = WrongTypeTest(answer.test, answer.subject)
        if fact is not None:
            vm.record(fact)
        self._steering = (answer, where, vm.steps, fact)

    def raised(self, vm: Machine, error: Raised) -> None:
        if self._steering is None or error.where is None or vm.guarded:
            return
        answer, where, steps, fact = self._steering
        is_inside = any(site.frame is where.frame for site in (error.where, *error.where.callers()))
        is_decided = len(vm.conditions) <= len(where.conditions)
        if is_inside and is_decided and vm.steps - steps <= (2 if answer.is_none_test else vm.limits.blame_steps):
            if fact in vm.facts:
                vm.facts.remove(fact)
            vm.record(TestRaises(error.where, answer))
            self.repaired.add(answer.test.node)
            self._steering = None
        elif is_inside and is_decided and not answer.is_none_test:
            vm.give_up("whether a type test that a Proxy reverses leads to this exception", error.where)


def run(vm: Machine, conversion: Conversion) -> None:
    root, node = conversion.model, conversion.where.node
    callee: Value | None = root
    if is_layer(root):  # FX takes the method from the class, whatever the instance has.
        method = root.lookup(vm, conversion.options.method)
        if isinstance(method, Descriptor) and method.kind == "staticmethod" and isinstance(method.function, Function):
            vm.record(RefusedCall(method.function.where.heading(), STATIC_FORWARD))
        callee = method and method.bind(vm, root, root.cls, node)
    if not isinstance(callee, (Function, Bound)):
        unfollowed_call(vm, Call([input_tensor(conversion.where, "input")], {}, node))
        return
    repaired: set[ast.AST] = set()
    for attempt in range(vm.limits.repairs, -1, -1):
        mode = vm.observer = Fx(vm, conversion)
        mode.repaired = set(repaired)
        mark, vm.summaries.results = vm.heap.mark(), {}
        try:
            mode.returned(vm, mode.call_twice(vm, lambda: mode.trace(vm, callee)))  # noqa: B023
        except Raised:
            if mode.repaired == repaired or not attempt:
                raise
        if mode.repaired == repaired:
            return
        repaired = mode.repaired
        vm.heap.rewind(mark)
    vm.give_up("the code behind so many type tests that raise", conversion.where)
