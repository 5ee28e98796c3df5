"""`functools`, `operator`, shallow copies and other small parts of the standard library."""

import ast

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Call,
    Const,
    Dict,
    External,
    Function,
    Instance,
    Machine,
    Partial,
    Plain,
    Seq,
    Value,
    constant,
    tuple_of,
)  # fmt: skip
from modellint.interpreter.described import (
    FAMILIES,
    HANDLERS,
    PACKAGES,
    Handler,
    describe_class,
    each,
    handles,
    passes_through,
    returns,
)
from modellint.interpreter.managers import split_at_yield
from modellint.interpreter.objects import Opaque

_OPERATORS = {
    "add": "Add", "sub": "Sub", "mul": "Mult", "truediv": "Div", "floordiv": "FloorDiv", "mod": "Mod", "pow": "Pow",
    "matmul": "MatMult", "eq": "Eq", "ne": "NotEq", "lt": "Lt", "le": "LtE", "gt": "Gt", "ge": "GtE",
}  # fmt: skip

# Packages that hold no model code. Reading them would only cost time.
PACKAGES.update(
    """PIL absl accelerate albumentations attr attrs beartype boto3 click cv2 datasets easydict fire gin h5py
    huggingface_hub hydra imageio jax jaxtyping joblib kernels librosa loguru matplotlib numba omegaconf onnx
    onnxruntime packaging pandas pydantic pytest requests rich safetensors scipy seaborn skimage sklearn soundfile
    sympy tensorboard tensorflow tokenizers tqdm triton typeguard typer typing_extensions wandb yacs yaml""".split()  # noqa: SIM905
)
passes_through("beartype.beartype", "typeguard.typechecked", "tqdm.tqdm", "tqdm.auto.tqdm")
returns(lambda: NONE, "warnings.warn")
returns(Plain, *each("time", "time perf_counter monotonic"), "contextlib.nullcontext")
FAMILIES["logging"] = lambda vm, name, call: NONE if any(value.symbolic() for value in call.values()) else None


@handles("contextlib.contextmanager")
def _context_manager(vm: Machine, call: Call) -> Value:
    if isinstance(function := call.arg(0), Function):
        function.halves = split_at_yield(function.node)
    return function


@handles("functools.partial")
def _partial(vm: Machine, call: Call) -> Value:
    return Partial(call.arg(0), call.with_args(call.args[1:]), vm.where(call.node))


@handles("functools.wraps")
def _wraps(vm: Machine, call: Call) -> Value:
    return Partial(
        External("functools.update_wrapper"), Call([], {"wrapped": call.arg(0)}, call.node), vm.where(call.node)
    )


@handles("functools.update_wrapper")
def _update_wrapper(vm: Machine, call: Call) -> Value:
    wrapper = call.arg(0)
    if isinstance(wrapper, Function):
        wrapper.set_attribute(vm, "__wrapped__", call.arg(1, "wrapped"), call.node)
    return wrapper


def _operator(name: str) -> Handler:
    return lambda vm, call: vm.operate(name, call.arg(0), call.arg(1), call.node)


HANDLERS.update({f"operator.{function}": _operator(name) for function, name in _OPERATORS.items()})


class _Getter(Opaque):
    """An `itemgetter` or an `attrgetter`."""

    __slots__ = ()

    def call(self, vm: Machine, call: Call) -> Value:
        if self.made_by.rest is not None:
            return super().call(vm, call)
        found = [self._get(vm, call.arg(0), key, call.node) for key in self.made_by.args]
        return found[0] if len(found) == 1 else tuple_of(vm, *found)

    def _get(self, vm: Machine, owner: Value, key: Value, node: ast.AST) -> Value:
        if self.name == "operator.itemgetter":
            return owner.item(vm, key, node)
        for name in map(Const, path.split(".")) if isinstance(path := constant(key), str) else [key]:
            owner = vm.call(External("builtins.getattr"), node, owner, name)
        return owner


handles("operator.itemgetter")(lambda vm, call: _Getter("operator.itemgetter", call, vm.where(call.node)))
handles("operator.attrgetter")(lambda vm, call: _Getter("operator.attrgetter", call, vm.where(call.node)))
handles("operator.getitem")(lambda vm, call: call.arg(0).item(vm, call.arg(1), call.node))


@handles("copy.copy")
def shallow_copy(vm: Machine, call: Call) -> Value:
    value = call.get(0) or UNKNOWN
    if isinstance(value, Seq):
        return Seq(vm, value.kind, value.content, call.node)
    if isinstance(value, Dict):
        return value.same_kind(vm, dict(value.table), call.node)
    if isinstance(value, Instance):
        copy = Instance(vm, value.cls, call.node)
        copy.attrs, copy.stores, copy.notes = dict(value.attrs), dict(value.stores), dict(value.notes)
        copy.payload = value.payload and shallow_copy(vm, call.with_args([value.payload]))
        return copy
    return value.fresh() or value


LOGGER = "logging.Logger"
describe_class(LOGGER)
handles("logging.getLogger")(lambda vm, call: Instance(vm, External(LOGGER), call.node))
returns(lambda: NONE, *each(LOGGER, "debug info warning warn error critical exception log warning_once info_once"))
