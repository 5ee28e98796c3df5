"""Operators that work element by element, and the layers that leave a shape as it is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from modellint.shapes import Context, DType, Fault, Layer, Meta, Size, axis_of, eq, layer
from modellint.shapes.dtypes import COMPLEX, FLOATS, category
from modellint.shapes.operators.broadcasting import broadcast, broadcast_into, result_type
from modellint.shapes.operators.common import (
    REQUIRED,
    as_dtype,
    as_shape,
    both,
    check_axis,
    complex_of,
    floated,
    fresh,
    function,
    functional,
    method,
    need_dtype,
    need_floats,
    need_rank,
    need_width,
    one_axis,
    parameter,
    real_of,
    resized,
    special,
    stateless,
    tensor,
)
from modellint.shapes.operators.indexing import nonzero
from modellint.shapes.table import Rule

Typing = Callable[[Context, DType], DType]


def _kept(ctx: Context, dtype: DType) -> DType:
    return dtype


def _boolean(ctx: Context, dtype: DType) -> DType:
    return "bool"


def _bits(ctx: Context, dtype: DType) -> DType:
    if dtype in FLOATS or dtype in COMPLEX:
        ctx.fail(Fault.DTYPE, f"a bitwise operator needs booleans or integers, but gets {dtype}")
    return dtype


def _signed(ctx: Context, dtype: DType) -> DType:
    if dtype == "bool":
        ctx.fail(Fault.DTYPE, "a bool tensor cannot be negated; `~` inverts a mask")
    return dtype


def unary(typing: Typing) -> Rule:
    return lambda ctx, input, *_, **__: fresh(tensor(input)).to(typing(ctx, input.dtype))


def elementwise(typing: Typing) -> Rule:
    """All operands, by position or by keyword, broadcast and promote together."""

    def apply(ctx: Context, *args: Any, alpha: object = 1, value: object = 1, **keywords: Any) -> Meta:
        keywords.pop("out", None)
        operands = [operand for operand in (*args, *keywords.values()) if operand is not None]
        return broadcast(ctx, *operands).to(typing(ctx, result_type(ctx, *operands)))

    return apply


def in_place(operator: Rule) -> Rule:
    """The result is written into the first operand, so it may be no larger and of no higher kind."""

    def apply(ctx: Context, input: Meta, *args: Any, **keywords: Any) -> Meta:
        for operand in (*args, *keywords.values()):
            broadcast_into(ctx, operand, input, "the operand of an in-place operator")
        dtype = operator(ctx, input, *args, **keywords).dtype
        if dtype and input.dtype and category(dtype) > category(input.dtype):
            ctx.fail(Fault.DTYPE, f"a {dtype} result cannot be written in place into a {input.dtype} tensor", input)
        return input

    return apply


def _row(names: str, operator: Rule) -> None:
    """Functions that are methods too, with an in-place form."""
    both(names)(operator)
    method(" ".join(f"{name}_" for name in names.split()))(in_place(operator))


def _python_operator(names: str, operator: Rule) -> None:
    method(" ".join(f"__{side}{name}__" for name in names.split() for side in ("", "r")))(operator)
    method(" ".join(f"__i{name}__" for name in names.split()))(in_place(operator))


same, to_float, to_bool = unary(_kept), unary(floated), unary(_boolean)
arithmetic, float_arithmetic = elementwise(_kept), elementwise(floated)
comparison, bitwise = elementwise(_boolean), elementwise(_bits)


def subtract(ctx: Context, input: Any, other: Any, *, alpha: object = 1) -> Any:
    for operand in (input, other):
        if isinstance(operand, Meta) and operand.dtype == "bool":
            ctx.fail(Fault.DTYPE, "a bool tensor cannot be subtracted, or subtracted from; `~` inverts a mask", operand)
    return arithmetic(ctx, input, other)


def divide(ctx: Context, input: Any, other: Any, *, rounding_mode: str | None = None) -> Any:
    return (float_arithmetic if rounding_mode is None else arithmetic)(ctx, input, other)


_row("sign sgn floor ceil round trunc fix frac relu nan_to_num", same)
_row("neg negative", unary(_signed))
_row("square", unary(lambda ctx, dtype: "int64" if dtype == "bool" else dtype))
_row("abs absolute", unary(lambda ctx, dtype: real_of(dtype)))
_row("logical_not", to_bool)
_row("bitwise_not", unary(_bits))
_row(
    "exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sigmoid logit sin cos tan sinh cosh tanh asin acos atan "
    "asinh acosh atanh arcsin arccos arctan arcsinh arccosh arctanh erf erfc erfinv lgamma digamma sinc i0 deg2rad "
    "rad2deg",
    to_float,
)
_row("add mul multiply pow remainder fmod floor_divide clamp clip clamp_min clamp_max addcmul", arithmetic)
_row("lerp heaviside nextafter hypot gcd lcm", arithmetic)
_row("sub subtract", subtract)
_row("div divide", divide)
_row("true_divide atan2 arctan2 copysign xlogy addcdiv ldexp", float_arithmetic)
_row("eq ne lt le gt ge not_equal less less_equal greater greater_equal", comparison)
_row("logical_and logical_or logical_xor", comparison)
_row("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift", bitwise)
both("maximum minimum fmax fmin logaddexp logaddexp2")(arithmetic)
both("isnan isinf isfinite isposinf isneginf isreal signbit")(to_bool)
both("isclose")(lambda ctx, input, other, *_, **__: comparison(ctx, input, other))
both("angle")(unary(lambda ctx, dtype: real_of(floated(ctx, dtype))))
both("conj conj_physical positive bernoulli renorm")(same)
function("rsub")(subtract)
function("poisson relu_ sigmoid_ tanh_ fake_quantize_per_tensor_affine fake_quantize_per_channel_affine")(same)
function("complex polar")(elementwise(lambda ctx, dtype: complex_of(dtype)))
special("expit logit erf erfc erfcx erfinv exp2 expm1 log1p gammaln digamma ndtr ndtri log_ndtr entr sinc")(to_float)
special("i0 i0e i1 i1e")(to_float)
special("xlogy xlog1py")(float_arithmetic)
_python_operator("add mul pow mod floordiv", arithmetic)
_python_operator("sub", subtract)
_python_operator("truediv", float_arithmetic)
_python_operator("and or xor lshift rshift", bitwise)
method("__eq__ __ne__ __lt__ __le__ __gt__ __ge__")(comparison)
method("__neg__")(unary(_signed))
method("__pos__")(same)
method("__abs__")(unary(lambda ctx, dtype: real_of(dtype)))
method("__invert__")(unary(_bits))
both("real imag")(lambda ctx, input: input.to(real_of(input.dtype)).with_strides(None))


@function("where")
def where(ctx: Context, condition: Meta, input: Any = None, other: Any = None) -> Any:
    if input is None:
        return nonzero(ctx, condition, as_tuple=True)
    need_dtype(ctx, condition, ("bool", "uint8"), "the condition")
    return broadcast(ctx, condition, input, other).to(result_type(ctx, input, other))


method("where")(lambda ctx, input, condition, other: where(ctx, condition, input, other))


@both("masked_fill")
def masked_fill(ctx: Context, input: Meta, mask: Meta, value: object) -> Meta:
    if isinstance(mask, Meta):
        need_dtype(ctx, mask, ("bool",), "the mask")
    return broadcast(ctx, input, mask).to(input.dtype)


method("masked_fill_")(in_place(masked_fill))


@functional("elu elu_ selu celu gelu silu mish leaky_relu leaky_relu_ rrelu softplus softshrink hardshrink")
@functional("hardswish hardsigmoid logsigmoid")
@function("selu selu_ celu")
def activation(ctx: Context, input: Meta, *_: object, **__: object) -> Meta:
    need_floats(ctx, input)
    return fresh(input)


functional("relu relu_ relu6 hardtanh hardtanh_ threshold dropout dropout1d dropout2d dropout3d alpha_dropout")(same)
functional("feature_alpha_dropout gumbel_softmax")(same)
functional("sigmoid tanh softsign tanhshrink")(to_float)
function("dropout threshold")(same)


@both("softmax log_softmax")
@special("softmax log_softmax")
def softmax(ctx: Context, input: Meta, dim: object = None, dtype: object = None) -> Meta:
    check_axis(ctx, dim, input)
    result = input.to(as_dtype(dtype, input.dtype))
    need_floats(ctx, result)
    return result.with_strides(())


functional("softmax log_softmax softmin")(
    lambda ctx, input, dim=None, _stacklevel=3, dtype=None: softmax(ctx, input, dim, dtype)
)


@functional("glu")
def glu(ctx: Context, input: Meta, dim: int = -1) -> Meta:
    need_rank(ctx, input, 1)
    halved = axis_of(input, axis := one_axis(ctx, dim, input))
    ctx.require(eq(halved.size % 2, 0), Fault.RANGE, "an axis of odd size {0} cannot be halved", halved)
    return resized(input, axis, halved.size // 2)


@functional("prelu")
@both("prelu")
def prelu(ctx: Context, input: Meta, weight: Meta) -> Meta:
    if weight.numel != 1 and input.ranked and input.ndim > 1:
        need_width(ctx, input, 1, axis_of(weight, 0, "num_parameters"), "channels")
    return fresh(input)


@layer("torch.nn.PReLU")
class PReLU(Layer):
    def __init__(
        self, num_parameters: Size = 1, init: float = 0.25, device: object = None, dtype: DType = None
    ) -> None:
        self.num_parameters, self.weight = num_parameters, parameter(num_parameters, dtype=dtype)

    def forward(self, ctx: Context, input: Meta) -> Meta:
        return prelu(ctx, input, self.weight)


@function("isin")
def isin(ctx: Context, elements: object, test_elements: object, **_: object) -> Meta:
    return broadcast(ctx, elements).to("bool")


@function("normal")
def normal(ctx: Context, mean: Any = 0.0, std: Any = 1.0, size: Any = None, **keywords: Any) -> Meta:
    if size is not None:
        return Meta(as_shape(size), as_dtype(keywords.get("dtype"), ctx.default_dtype))
    return broadcast(ctx, mean, std).to(tensor(mean if isinstance(mean, Meta) else std).dtype)


stateless("Identity", lambda ctx, input: input)
stateless("ReLU ReLU6", same, inplace=False)
stateless("Hardtanh", same, min_val=-1.0, max_val=1.0, inplace=False)
stateless("Threshold", same, threshold=REQUIRED, value=REQUIRED, inplace=False)
stateless("Dropout Dropout1d Dropout2d Dropout3d AlphaDropout FeatureAlphaDropout", same, p=0.5, inplace=False)
stateless("Sigmoid Tanh Softsign Tanhshrink", to_float)
stateless("SELU SiLU Mish Hardswish Hardsigmoid", activation, inplace=False)
stateless("ELU CELU", activation, alpha=1.0, inplace=False)
stateless("LeakyReLU", activation, negative_slope=0.01, inplace=False)
stateless("RReLU", activation, lower=1 / 8, upper=1 / 3, inplace=False)
stateless("GELU", activation, approximate="none")
stateless("Softplus", activation, beta=1.0, threshold=20.0)
stateless("Softshrink Hardshrink", activation, lambd=0.5)
stateless("LogSigmoid Softmax2d", activation)
stateless("Softmax LogSoftmax Softmin", softmax, dim=None)
stateless("GLU", glu, dim=-1)
