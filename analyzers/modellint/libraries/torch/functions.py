"""Functions and tensor methods of torch. Most just make a tensor from their arguments; the tables list the rest."""

import ast
from functools import cache

from modellint.interpreter import (
    FALSE,
    NO_ITEMS,
    NONE,
    TRUE,
    UNKNOWN,
    Call,
    Const,
    External,
    Instance,
    Machine,
    Partial,
    Seq,
    Value,
    boolean,
    constant,
    tuple_of,
)  # fmt: skip
from modellint.interpreter.described import (
    CLASS_METHODS,
    FAMILIES,
    SCOPES,
    VALUES,
    Handler,
    alias,
    describe_class,
    each,
    handles,
    passes_through,
    returns,
)
from modellint.interpreter.objects import Opaque
from modellint.libraries.torch.distributions import Distribution
from modellint.models.layers import method
from modellint.models.measures import SizeTuple, measured, sizes_in, value_of
from modellint.models.operations import AUTOCAST, DEFAULT_DTYPE
from modellint.models.sizing import learn
from modellint.models.tensors import RAGGED, Kind, Origin, Tensor, Use, mode_of, result_of_call, tensors_in
from modellint.shapes import ANY_TENSOR
from modellint.shapes.dtypes import ALIASES, COMPLEX, FLOATS
from modellint.shapes.scalars import is_scalar, truth_of


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TENSOR_NAMESPACES = words(
    "torch torch.Tensor torch.nn.functional torch.linalg torch.fft torch.special torch._C._nn torch.nn.Transformer"
)
_NOT_TENSORS = words(
    """device dtype finfo iinfo Generator manual_seed seed initial_seed autocast no_grad enable_grad inference_mode load
    save compile vmap use_deterministic_algorithms promote_types result_type can_cast"""
)
_PARTS = words(
    "chunk split unbind tensor_split hsplit vsplit topk sort meshgrid broadcast_tensors var_mean std_mean svd qr eigh"
)
_RAGGED = words("nonzero masked_select unique unique_consecutive argwhere bincount")
_MASKS = words("eq ne lt le gt ge isnan isinf isfinite bool logical_and logical_or logical_not isin")
_NO_GRADIENT = _MASKS | words("detach argmax argmin argsort long int any all nonzero numpy")
_VIEWS = words("view view_as narrow select t transpose permute squeeze unsqueeze expand expand_as unflatten diagonal")
_TAKES_FORM = words("to type_as expand_as view_as reshape_as")
_RANDOM = words("rand randn randint randperm normal bernoulli multinomial poisson rand_like randn_like randint_like")
_RANDOM_IN_PLACE = words("uniform_ normal_ bernoulli_ random_")
_SIZED = words("zeros ones empty rand randn")
_SIZES_FIRST = _SIZED | words("Tensor.expand Tensor.new_zeros Tensor.new_ones Tensor.new_empty")
"""These take sizes one by one, and fail when the first of several is traced while nothing else is."""
_LEGACY = words("Tensor FloatTensor LongTensor IntTensor BoolTensor ByteTensor DoubleTensor HalfTensor")
_CONCRETE = _LEGACY | words("tensor as_tensor asarray broadcast_shapes autocast finfo")
"""These reject a traced first argument."""
_SIZE_METHODS = words("numel nelement")
_KINDS_OF_DTYPE = {"is_floating_point": FLOATS, "is_complex": COMPLEX}
_META_METHODS = words(
    """dim ndimension is_floating_point is_complex is_contiguous element_size get_device stride storage_offset data_ptr
    is_pinned is_conj is_neg is_signed is_coalesced is_inference is_same_size is_set_to"""
)

alias(r"torch\.cuda\.(\w+Tensor)", r"torch.\1")
alias(r"torch\.distributions\.[a-z_]+\.([A-Z]\w*)", r"torch.distributions.\1")
alias(r"torch\.onnx\.operators\.shape_as_tensor", "torch._shape_as_tensor")
alias(r"torch\.onnx\.operators\.reshape_from_tensor_shape", "torch._reshape_from_tensor")
alias(r"torch\.functional\.(\w+)", r"torch.\1")
alias(r"torch\.(?:cuda\.|cpu\.)?amp\.(?:autocast_mode\.)?autocast", "torch.autocast")
alias(r"torch\.autograd\.(?:grad_mode\.)?(no_grad|inference_mode)", r"torch.\1")
alias(r"torch\.autograd\.function\.Function", "torch.autograd.Function")
alias(r"torch\.fx\.(?:_symbolic_trace|proxy|graph_module)\.([A-Z]\w*|wrap|symbolic_trace)", r"torch.fx.\1")
SCOPES.update(dict.fromkeys(("torch.no_grad", "torch.inference_mode"), "no_grad"))
SCOPES["torch.autocast"] = AUTOCAST
for _short, _dtype in ALIASES.items():
    alias(rf"torch\.{_short}", f"torch.{_dtype}")
VALUES.update({name: lambda: Const(3.141592653589793) for name in ("torch.pi", "numpy.pi")})
passes_through(*each("torch.jit", "ignore unused export _overload_method interface"))
passes_through("torch.fx.wrap", "torch.autograd.function.once_differentiable")
returns(lambda: NONE, "torch._assert_async", "torch._C._log_api_usage_once")
returns(lambda: FALSE, "torch.jit.is_scripting", "torch._jit_internal.is_scripting")

GUARDS = (
    "torch.jit.is_tracing", "torch._C._get_tracing_state", "torch._C._is_tracing", "torchvision._is_tracing",
    "torch.onnx.is_in_onnx_export", "torch.compiler.is_compiling", "torch._dynamo.is_compiling",
    "torch.compiler.is_dynamo_compiling", "torch._utils.is_compiling", "torch.compiler.is_exporting",
    "torch.fx._symbolic_trace.is_fx_tracing", "torch.fx._symbolic_trace.is_fx_symbolic_tracing",
)  # fmt: skip
for _guard in GUARDS:
    handles(_guard)(lambda vm, call, guard=_guard: boolean(guard in mode_of(vm).guards))
returns(
    lambda: FALSE, *each("torch.overrides", "has_torch_function has_torch_function_unary has_torch_function_variadic")
)


class _Limits(Opaque):
    """A `torch.finfo` or `torch.iinfo`. Its fields are numbers, and so leave the shape of a tensor as it is."""

    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name not in words("min max eps tiny smallest_normal resolution"):
            return super().attribute(vm, name, node)
        return self.derive(name, float if self.name == "torch.finfo" else int)


@cache
def _split(name: str) -> tuple[str, str]:
    namespace, _, last = name.rpartition(".")
    return namespace, last


def _torch(vm: Machine, name: str, call: Call) -> Value | None:
    namespace, last = _split(name)
    if namespace == "torch.Tensor":
        return tensor_method(vm, last, call)
    if namespace == "torch.nn.init":
        return call.arg(0, "tensor")
    if namespace == "torch" and last in _CONCRETE:
        _reject_traced(vm, name, call, call.get(0, "data", "device_type"))
    if namespace not in _TENSOR_NAMESPACES and not name.startswith(("torch.ops.", "torch.distributions.")):
        return None
    is_setting = last.startswith(("is_", "get_", "set_")) and not any(v.runtime or v.symbolic() for v in call.args)
    if last in _NOT_TENSORS or is_setting:
        traced = [tensor for tensor in tensors_in(call.values()) if tensor.traced]
        if last in ("finfo", "iinfo") and not (traced and mode_of(vm).follows_sizes):
            return _Limits(name, call, vm.where(call.node))
        return mode_of(vm).measure(vm, traced[0], last, call.node) if traced else None
    if name.startswith("torch.distributions.") and not any(value.symbolic() for value in call.values()):
        return Distribution(name, call, vm.where(call.node)) if last[0].isupper() else None
    if last in _SIZE_METHODS or last in _META_METHODS:
        return tensor_method(vm, last, call)
    if namespace == "torch" and last in _SIZES_FIRST:
        _reject_leading_size(vm, name, call, call.args)
    return operation(vm, last, call)


FAMILIES["torch"] = _torch


def _reject_traced(vm: Machine, name: str, call: Call, argument: Value | None) -> None:
    traced = next((tensor for tensor in tensors_in([argument or NONE]) if tensor.traced), None)
    if traced is not None:
        mode_of(vm).use(vm, Use.CONCRETE_ARGUMENT, traced, call.node, name)


def _reject_leading_size(vm: Machine, name: str, call: Call, sizes: list[Value]) -> None:
    if len(sizes) > 1 and isinstance(sizes[0], Tensor):
        mode_of(vm).use(vm, Use.SIZE_ARGUMENT, sizes[0], call.node, name)


def operation(vm: Machine, name: str, call: Call) -> Value:
    """A function or method, by its last name, that makes a tensor."""
    has_axis = name in ("max", "min", "median") and ("dim" in call.kwargs or isinstance(call.get(1), Const))
    is_where = name == "where" and len(call.args) == 1 and not call.kwargs
    result = result_of_call(vm, call, Kind.PARTS if name in _PARTS or has_axis or is_where else Kind.TENSOR)
    if name in _NO_GRADIENT or name.endswith("_like") or name.startswith("new_"):
        result.grad = False
    if name in _MASKS:
        result.role, result.meta = "mask", result.meta.to("bool")
    elif name in _RAGGED or is_where:
        result.meta = RAGGED
    elif name in ("equal", "allclose"):
        result.kind = Kind.NUMBER
    elif name.endswith("_like") or name.startswith("new_"):
        result.origin = min(result.origin, Origin.SHAPE)
    elif name in ("sum", "mean", "any", "all", "max", "min", "norm") and len(call.args) == 1 and not call.kwargs:
        result.meta = ANY_TENSOR
    if call.kwargs.get("requires_grad") is TRUE:
        result.grad, result.role = True, "leaf"
    if name in _RANDOM or name in _RANDOM_IN_PLACE:
        result.origin = max(result.origin, Origin.RANDOM)
        mode_of(vm).drew_random(vm, f"torch.{name}", result, result.where)
    return result


def tensor_method(vm: Machine, name: str, call: Call) -> Value:
    tensor, node, mode = call.arg(0), call.node, mode_of(vm)
    if not isinstance(tensor, Tensor):
        return operation(vm, name, call)
    if name == "size":
        shape, axis = mode.measure(vm, tensor, "shape", node), call.get(1, "dim")
        return shape if axis is None else shape.item(vm, axis, node)
    if name in _SIZE_METHODS or name in _META_METHODS or (name == "type" and len(call.args) == 1):
        return _measure(vm, tensor, name, call)
    if name in ("item", "tolist", "numpy"):
        use, kind = {"item": (Use.ITEM, Kind.NUMBER), "tolist": (Use.TOLIST, Kind.LIST)}.get(
            name, (Use.NUMPY, Kind.ARRAY)
        )
        return mode.extract(vm, use, tensor, kind, node, name)
    if name in ("backward", "register_hook", "retain_grad"):
        return Opaque(f"torch.Tensor.{name}", call, vm.where(node))
    if tensor.kind is not Kind.TENSOR:
        return result_of_call(vm, call, Kind.ARRAY if tensor.kind is Kind.ARRAY else tensor.kind)
    if not tensor.traced and tensor.origin is not Origin.UNKNOWN:
        if f"Tensor.{name}" in _SIZES_FIRST:
            _reject_leading_size(vm, name, call, call.args[1:])
        elif name == "type":
            _reject_traced(vm, "Tensor.type", call, call.get(1))
    result = operation(vm, name, call)
    if not isinstance(result, Tensor):
        return result
    if name in _TAKES_FORM and result.origin > tensor.origin:
        result.origin = max(tensor.origin, min(result.origin, Origin.SHAPE))
    if name in _VIEWS:
        result.base = tensor.base or tensor
    if name == "requires_grad_":
        result.grad, result.role = bool(constant(call.get(1, "requires_grad"), True)), tensor.role or "leaf"
    elif name.endswith("_") or (name in ("to", "cpu", "float", "contiguous") and tensor.role and not result.traced):
        result.role = tensor.role  # These return the tensor itself, at least when there is nothing to change.
    return result


def _measure(vm: Machine, tensor: Tensor, name: str, call: Call) -> Value:
    dtype = tensor.meta.dtype
    if dtype and name in _KINDS_OF_DTYPE:
        return measured(vm, tensor, Kind.META, dtype in _KINDS_OF_DTYPE[name], call.node)
    if name == "is_contiguous" and len(call.values()) == 1:
        return measured(vm, tensor, Kind.META, tensor.meta.is_contiguous, call.node)
    what = "numel" if name in _SIZE_METHODS else "ndim" if name in ("dim", "ndimension") else name
    return mode_of(vm).measure(vm, tensor, what, call.node)


@handles(*each("torch", "_assert _check _check_index _check_value _check_type _check_not_implemented"))
def _check(vm: Machine, call: Call) -> Value:
    if is_scalar(stated := value_of(call.get(0, "cond", "condition"))):
        learn(vm, truth_of(stated))
    return NONE


@handles("torch._check_is_size")
def _check_is_size(vm: Machine, call: Call) -> Value:
    for relation, limit in (("GtE", Const(0)), ("LtE", call.get(None, "max") or NONE)):
        if limit is not NONE:
            _check(vm, call.with_args([vm.operate(relation, call.arg(0), limit, call.node)]))
    return NONE


@handles("torch.set_default_dtype", "torch.set_default_tensor_type")
def _set_default_dtype(vm: Machine, call: Call) -> Value:
    vm.heap.write(vm.heap.origin, vm.heap.notes, DEFAULT_DTYPE, call.arg(0))
    return NONE


@handles("torch.Size")
def _size(vm: Machine, call: Call) -> Value:
    _reject_traced(vm, "torch.Size", call, call.get(0))
    sizes = Seq(vm, "tuple", call.args[0].iterate(vm, call.node, "unpack") if call.args else NO_ITEMS)
    if (meta := sizes_in(sizes)) is None:
        return sizes
    owner = Tensor(vm.where(call.node))
    owner.meta = meta
    return SizeTuple(vm, owner, sizes.content.values)


@handles("torch.is_tensor")
def _is_tensor(vm: Machine, call: Call) -> Value:
    return call.arg(0).is_instance(vm, [External("torch.Tensor")], call.node)


@handles("torch.autograd.Variable")
def _variable(vm: Machine, call: Call) -> Value:
    _reject_traced(vm, "torch.autograd.Variable", call, call.get(0))
    return call.arg(0)


@handles("torch.from_numpy")
def _from_numpy(vm: Machine, call: Call) -> Value:
    _reject_traced(vm, "torch.from_numpy", call, call.get(0))
    return result_of_call(vm, call)


@handles("torch.nn.utils.rnn.pack_padded_sequence")
def _pack(vm: Machine, call: Call) -> Value:
    _reject_traced(vm, "pack_padded_sequence", call, call.get(0, "input"))
    return result_of_call(vm, call, Kind.PARTS)


handles("torch.nn.utils.rnn.pad_packed_sequence")(lambda vm, call: result_of_call(vm, call, Kind.PARTS))
handles("torch.nn.utils.rnn.pad_sequence", "torch.nn.functional.<any>", "torch.<any>")(
    lambda vm, call: result_of_call(vm, call)
)


@handles("torch.utils.checkpoint.checkpoint")
def _checkpoint(vm: Machine, call: Call) -> Value:
    own = ("use_reentrant", "preserve_rng_state", "context_fn", "determinism_check", "debug")
    keywords = {name: value for name, value in call.kwargs.items() if name not in own}
    return call.arg(0).call(vm, Call(call.args[1:], keywords, call.node, call.rest))


_UTILITIES = "torch.nn.modules.utils"


@handles("modellint.ntuple")
def _repeated(vm: Machine, call: Call) -> Value:
    count, value = call.arg(0), call.arg(1, "x")
    return vm.operate("Mult", tuple_of(vm, value), count, call.node) if isinstance(value, Const) else value


def _tuple_maker(count: int) -> Handler:
    return lambda vm, call: _repeated(vm, call.with_args([Const(count), *call.args]))


for _count, _name in enumerate(each(_UTILITIES, "_single _pair _triple _quadruple"), 1):
    handles(_name)(_tuple_maker(_count))
handles(f"{_UTILITIES}._ntuple")(
    lambda vm, call: Partial(External("modellint.ntuple"), Call([call.arg(0, "n")], {}, call.node), vm.where(call.node))
)

FUNCTION, CONTEXT = "torch.autograd.Function", "torch.autograd.function.FunctionCtx"
describe_class(FUNCTION)
describe_class(CONTEXT)
CLASS_METHODS.add(f"{FUNCTION}.apply")
method(f"{CONTEXT}.mark_dirty", f"{CONTEXT}.mark_non_differentiable")(lambda vm, ctx, call: NONE)


@method(f"{CONTEXT}.save_for_backward")
def _save_for_backward(vm: Machine, context: Instance, call: Call) -> Value:
    context.store(vm, "saved_tensors", tuple_of(vm, *call.args) if call.rest is None else UNKNOWN, call.node)
    return NONE


@handles(f"{FUNCTION}.apply")
def _apply(vm: Machine, call: Call) -> Value:
    cls = call.args[0]
    context = [] if cls.has_attribute(vm, "setup_context", call.node) else [Instance(vm, External(CONTEXT), call.node)]
    return vm.attribute(cls, "forward", call.node).call(vm, call.with_args([*context, *call.args[1:]]))
