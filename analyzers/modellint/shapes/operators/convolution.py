"""Convolutions, and the other operators that slide a window: unfold and fold."""

from __future__ import annotations

from typing import Any

from modellint.shapes import (
    UNKNOWN,
    Axis,
    Context,
    DType,
    Fault,
    Layer,
    Meta,
    Mismatch,
    Shape,
    Size,
    axis_of,
    eq,
    ge,
    layer,
    product,
)
from modellint.shapes.operators.common import (
    REQUIRED,
    as_shape,
    as_size,
    function,
    functional,
    need_rank,
    need_width,
    parameter,
    shared_dtype,
    spread,
    stateless,
)
from modellint.shapes.operators.joins import fit_padding
from modellint.shapes.table import Rule

SPATIAL = {1: "batch channels length", 2: "batch channels height width", 3: "batch channels depth height width"}


def batched(ctx: Context, input: Meta, axes: int) -> Meta:
    """The input of an operator over `axes` spatial axes, which may lack its batch."""
    need_rank(ctx, input, axes + 1, axes + 2)
    return input if input.ranked else Meta(ctx.shape_of(input, SPATIAL[axes]), input.dtype, None)


def slid(ctx: Context, side: Axis, kernel: Size, stride: Size, padding: Size, dilation: Size) -> Size:
    """How many places a window has along one axis. `padding` counts both ends."""
    reach = dilation * (kernel - 1) + 1
    padded = f", {side.size + padding} with padding" if padding != 0 else ""
    message = f"a kernel that spans {{1}} does not fit an axis of size {{0}}{padded}"
    ctx.require(ge(side.size + padding, reach), Fault.RANGE, message, side, Axis(reach, setting="kernel_size"))
    return (side.size + padding - reach) // stride + 1


def convolve(
    ctx: Context,
    axes: int,
    input: Meta,
    weight: Meta,
    bias: object = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Meta:
    need_rank(ctx, weight, axes + 2, axes + 2, "the weight")
    input, outputs = batched(ctx, input, axes), weight.size(-axes - 2)
    channels = Axis(weight.size(-axes - 1) * as_size(groups), weight, 1, "in_channels")
    need_width(ctx, input, -axes - 1, channels, "channels")
    _check_bias(ctx, bias, outputs)
    message = f"{outputs} filters do not divide into {as_size(groups)} groups"
    ctx.require(eq(outputs % as_size(groups), 0), Fault.WIDTH, message, weight)
    sizes = input.sizes[-axes:]
    if not (isinstance(padding, str) and padding == "same"):
        settings = (
            spread(stride, axes),
            spread(0 if isinstance(padding, str) else padding, axes),
            spread(dilation, axes),
        )
        sizes = tuple(
            slid(ctx, axis_of(input, axis), weight.size(axis), step, 2 * border, spacing)
            for axis, step, border, spacing in zip(range(-axes, 0), *settings)
        )
    return _convolved(ctx, input, weight, (outputs, *sizes))


def _check_bias(ctx: Context, bias: object, outputs: Size) -> None:
    if isinstance(bias, Meta):
        message = "the bias has {0} elements, but there are {1} filters"
        ctx.same(Axis(bias.numel, bias, 0), Axis(outputs), Fault.WIDTH, message)


def _convolved(ctx: Context, input: Meta, weight: Meta, sizes: Shape) -> Meta:
    result = input.with_last(len(sizes), sizes).to(shared_dtype(ctx, input, weight))
    return result if weight.strides == () else result.with_strides(None)


def convolve_transposed(
    ctx: Context,
    axes: int,
    input: Meta,
    weight: Meta,
    bias: object = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Any = 1,
    dilation: Any = 1,
) -> Meta:
    need_rank(ctx, weight, axes + 2, axes + 2, "the weight")
    input, outputs = batched(ctx, input, axes), weight.size(-axes - 1) * as_size(groups)
    need_width(ctx, input, -axes - 1, axis_of(weight, -axes - 2, "in_channels"), "channels")
    _check_bias(ctx, bias, outputs)
    sizes = []
    settings = (spread(setting, axes) for setting in (stride, padding, output_padding, dilation))
    for axis, step, border, extra, spacing in zip(range(-axes, 0), *settings):
        sizes.append((input.size(axis) - 1) * step - 2 * border + spacing * (weight.size(axis) - 1) + extra + 1)
        message = f"padding of {border} leaves nothing of an axis of size {{0}}"
        ctx.require(ge(sizes[-1], 1), Fault.RANGE, message, axis_of(input, axis))
    return _convolved(ctx, input, weight, (outputs, *sizes))


def need_groups(channels: object, groups: object, setting: str) -> None:
    """What a layer's constructor checks."""
    if isinstance(channels, int) and isinstance(groups, int) and groups > 0 and channels % groups:
        message = f"{setting} is {channels}, which does not divide into {groups} groups"
        raise Mismatch(Fault.WIDTH, message, Axis(channels, setting=setting), raises="ValueError")


class Conv(Layer):
    axes: int
    transposed = False

    def __init__(
        self,
        in_channels: Size,
        out_channels: Size,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: Size = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: object = None,
        dtype: DType = None,
    ) -> None:
        need_groups(in_channels, groups, "in_channels")
        need_groups(out_channels, groups, "out_channels")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride = spread(kernel_size, self.axes), spread(stride, self.axes)
        self.padding = padding if isinstance(padding, str) else spread(padding, self.axes)
        self.dilation, self.padding_mode = spread(dilation, self.axes), padding_mode
        first, second = (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        self.weight = parameter(first, as_size(second) // as_size(groups), *self.kernel_size, dtype=dtype)
        self.bias = None if bias is False or bias is None else parameter(out_channels, dtype=dtype)

    def forward(self, ctx: Context, input: Meta) -> Meta:
        return self._conv_forward(ctx, input, self.weight, None)

    def _conv_forward(self, ctx: Context, input: Meta, weight: Meta, bias: object) -> Meta:
        result = convolve(ctx, self.axes, input, weight, bias, self.stride, self.padding, self.dilation, self.groups)
        if not isinstance(self.padding, str):
            for axis, border in zip(range(-self.axes, 0), spread(self.padding, self.axes)):
                fit_padding(ctx, axis_of(input, axis), (border,), self.padding_mode)
        return result


class ConvTranspose(Conv):
    transposed = True

    def __init__(
        self,
        in_channels: Size,
        out_channels: Size,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: Size = 1,
        bias: bool = True,
        dilation: Any = 1,
        padding_mode: str = "zeros",
        device: object = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias, padding_mode, device, dtype
        )
        self.output_padding = spread(output_padding, self.axes)

    def forward(self, ctx: Context, input: Meta, output_size: Any = None) -> Meta:
        settings = self.stride, self.padding, self.output_padding, self.groups, self.dilation
        result = convolve_transposed(ctx, self.axes, input, self.weight, None, *settings)
        return result if output_size is None else result.with_last(self.axes, as_shape(output_size)[-self.axes :])


def lazy(eager: Any) -> type[Layer]:
    """The layer that takes its first argument from its first input."""

    class Lazy(eager):  # type: ignore[misc]
        def __init__(self, *args: Any, **keywords: Any) -> None:
            super().__init__(UNKNOWN, *args, **keywords)

    return Lazy


def over(axes: int, operator: Rule) -> Rule:
    """The rule for one number of spatial axes."""
    return lambda ctx, *args, **keywords: operator(ctx, axes, *args, **keywords)


for _axes in SPATIAL:
    function(f"conv{_axes}d")(functional(f"conv{_axes}d")(over(_axes, convolve)))
    function(f"conv_transpose{_axes}d")(functional(f"conv_transpose{_axes}d")(over(_axes, convolve_transposed)))
    for _base in (Conv, ConvTranspose):
        _name = f"{_base.__name__}{_axes}d"
        layer(f"torch.nn.Lazy{_name}")(lazy(layer(f"torch.nn.{_name}")(type(_name, (_base,), {"axes": _axes}))))


def _blocks(ctx: Context, image: Meta, *settings: Any) -> Size:
    windows = zip((-2, -1), *(spread(setting, 2) for setting in settings))
    return product(
        slid(ctx, axis_of(image, axis), kernel, step, 2 * border, spacing)
        for axis, kernel, spacing, border, step in windows
    )


@functional("unfold")
def unfold(ctx: Context, input: Meta, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1) -> Meta:
    input = batched(ctx, input, 2)
    blocks = _blocks(ctx, input, kernel_size, dilation, padding, stride)
    return input.with_last(3, (input.size(-3) * product(spread(kernel_size, 2)), blocks))


@functional("fold")
def fold(
    ctx: Context, input: Meta, output_size: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Meta:
    need_rank(ctx, input, 2, 3)
    image, area, values = Meta(spread(output_size, 2)), product(spread(kernel_size, 2)), axis_of(input, -2)
    message = f"blocks of {{0}} values do not divide by the kernel's {area}"
    ctx.require(eq(values.size % area, 0), Fault.WIDTH, message, values)
    blocks = Axis(_blocks(ctx, image, kernel_size, dilation, padding, stride))
    ctx.same(axis_of(input, -1), blocks, Fault.SIZES, f"there are {{0}} blocks, but an output of {image} has {{1}}")
    return input.with_last(2, (values.size // area, *image.shape))


stateless("Unfold", unfold, kernel_size=REQUIRED, dilation=1, padding=0, stride=1)
stateless("Fold", fold, output_size=REQUIRED, kernel_size=REQUIRED, dilation=1, padding=0, stride=1)
