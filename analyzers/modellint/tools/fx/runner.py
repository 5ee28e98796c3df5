"""The call that FX makes of the root, with a Proxy for each argument."""

import ast

from modellint.interpreter import (
    UNKNOWN,
    Bound,
    Call,
    Class,
    Const,
    Descriptor,
    External,
    Function,
    Machine,
    Raised,
    Seq,
    Unknown,
    Value,
    constant,
    unfollowed_call,
)  # fmt: skip
from modellint.models.events import Conversion
from modellint.models.inputs import Parameter, given, guess, input_tensor, parameters, unwrapped
from modellint.models.layers import is_layer
from modellint.models.measures import Numpy
from modellint.models.stock_layers import STOCK_LAYERS
from modellint.models.tensors import Kind, Tensor, tensors_in
from modellint.tools.fx.mode import Fx
from modellint.tools.tracing.limits import ODD_DEFAULT, STATIC_FORWARD
from modellint.tools.tracing.lookups import is_function
from modellint.tools.tracing.mode import RefusedCall
from modellint.tools.tracing.traced_values import RootArgument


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
            mode.returned(vm, mode.call_twice(vm, lambda: _trace(vm, mode, callee)))  # noqa: B023
        except Raised:
            if mode.repaired == repaired or not attempt:
                raise
        if mode.repaired == repaired:
            return
        repaired = mode.repaired
        vm.heap.rewind(mark)
    vm.give_up("the code behind so many type tests that raise", conversion.where)


def _proxies(vm: Machine, mode: Fx, callee: Value) -> Call:
    call = Call([], {}, mode.conversion.where.node)
    concrete, examples = mode.conversion.options.concrete_args, mode.conversion.examples
    for parameter in parameters(vm, callee):
        example = given(examples[0] if examples else None, parameter)
        value = concrete.get(parameter.name) or concrete.get(parameter.position) or _proxy(vm, mode, parameter, example)
        if parameter.position is None:
            call.kwargs[parameter.name] = value
        else:
            call.args.append(value)
    if unwrapped(callee) is None:
        call.args.append(input_tensor(mode.conversion.where, "input"))
    return call


def _fits_no_node(default: Value | None) -> bool:
    """A placeholder holds its parameter's default, whether or not that is ever used."""
    if isinstance(default, External):
        return is_function(default) or default.name in STOCK_LAYERS
    if isinstance(default, Seq):
        return default.kind == "set"
    return isinstance(default, (Function, Class, Tensor, Numpy)) or is_layer(default)


def _proxy(vm: Machine, mode: Fx, parameter: Parameter, example: Value | None) -> Tensor:
    if _fits_no_node(parameter.default):
        vm.record(RefusedCall(parameter.where, ODD_DEFAULT))
    eager = example if isinstance(example, (Tensor, Seq, Const)) else guess(vm, parameter)
    proxy = input_tensor(parameter.where, parameter.name, eager if isinstance(eager, Tensor) else None)
    if constant(eager, True) is None or (constant(parameter.default, True) is None and example is None):
        mode.optional[proxy] = parameter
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


def _trace(vm: Machine, mode: Fx, callee: Value) -> Value:
    call, function = _proxies(vm, mode, callee), unwrapped(callee)
    mode.entry = function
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
