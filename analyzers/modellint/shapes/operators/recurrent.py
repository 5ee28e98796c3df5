"""Recurrent layers and their cells."""

from __future__ import annotations

from typing import Any, NamedTuple

from modellint.shapes import UNKNOWN, Axis, Context, Layer, Meta, Size, layer
from modellint.shapes.operators.common import (
    as_size,
    fixed,
    need_rank,
    need_width,
    parameter,
    same_shape,
    shared_dtype,
    stacked,
    tensor,
    under,
)

rnn = under("torch.nn.utils.rnn")


class Packed(NamedTuple):
    data: Meta
    batch_sizes: Meta
    sorted_indices: Meta | None
    unsorted_indices: Meta | None


class _BatchSizes(Meta):
    """It keeps the number of sequences, which is its first value."""

    def __init__(self, steps: Size, batch: Size) -> None:
        super().__init__((steps,), "int64")
        self.batch = batch

    def _key(self) -> tuple[object, ...]:
        return *super()._key(), self.batch


def _batch_of(packed: Packed) -> Size:
    return packed.batch_sizes.batch if isinstance(packed.batch_sizes, _BatchSizes) else UNKNOWN


@rnn("pack_padded_sequence")
def pack_padded_sequence(
    ctx: Context, input: Meta, lengths: object, batch_first: bool = False, enforce_sorted: bool = True
) -> Packed:
    need_rank(ctx, input, 2)
    first, second, *features = input.shape
    batch, order = first if batch_first else second, None
    if not enforce_sorted:
        order = Meta((batch,), "int64")
    data = Meta((ctx.data_size(1), *features), input.dtype, None)
    return Packed(data, _BatchSizes(ctx.data_size(1), batch), order, order)


@rnn("pad_packed_sequence")
def pad_packed_sequence(
    ctx: Context, sequence: Any, batch_first: bool = False, padding_value: object = 0, total_length: Any = None
) -> tuple[Meta, Meta]:
    packed = Packed(*sequence)
    batch, steps = _batch_of(packed), packed.batch_sizes.numel if total_length is None else as_size(total_length)
    front = (batch, steps) if batch_first else (steps, batch)
    return Meta((*front, *packed.data.shape[1:]), packed.data.dtype, None), Meta((batch,), "int64")


def _check_states(ctx: Context, given: Any, *wanted: Meta) -> None:
    states = given if isinstance(given, (tuple, list)) else [given] * (len(wanted) == 1)
    for state, expected in zip(states, wanted):
        if isinstance(state, Meta):
            same_shape(ctx, state, expected, "the hidden state has shape {0}, but must have {1}")


class Recurrent(Layer):
    gates: int
    states = 1
    options: tuple[str, ...] = ("num_layers", "bias", "batch_first", "dropout", "bidirectional", "proj_size")

    def __init__(self, input_size: Size, hidden_size: Size, *args: Any, **keywords: Any) -> None:
        given = dict(zip(self.options, args)) | keywords
        self.input_size, self.hidden_size = as_size(input_size), as_size(hidden_size)
        self.num_layers, self.proj_size = given.get("num_layers", 1), given.get("proj_size", 0)
        self.batch_first, self.bidirectional = given.get("batch_first", False), given.get("bidirectional", False)
        self.bias, self.dropout = given.get("bias", True), given.get("dropout", 0.0)
        rows, width = self.gates * self.hidden_size, self.proj_size or self.hidden_size
        suffixes = ("", "_reverse") if self.bidirectional else ("",)
        for number in stacked(self.num_layers):
            shapes: dict[str, tuple[Size, ...]] = {
                "weight_ih": (rows, width * len(suffixes) if number else self.input_size),
                "weight_hh": (rows, width),
                **({"bias_ih": (rows,), "bias_hh": (rows,)} if self.bias else {}),
                **({"weight_hr": (width, self.hidden_size)} if self.proj_size else {}),
            }
            for suffix in suffixes:
                for name, shape in shapes.items():
                    setattr(self, f"{name}_l{number}{suffix}", parameter(*shape, dtype=given.get("dtype")))

    def forward(self, ctx: Context, input: Any, hx: Any = None) -> tuple[Any, Any]:
        if isinstance(input, tuple):
            packed = Packed(*input)
            front = (_batch_of(packed), UNKNOWN) if self.batch_first else (UNKNOWN, _batch_of(packed))
            output, states = self.run(ctx, packed.data.new((*front, UNKNOWN)), None)  # torch may skip its checks.
            return packed._replace(data=packed.data.with_last(1, output.sizes[-1:])), states
        result = self.run(ctx, input, hx)
        fixed(ctx, result[0].size(-2 if self.batch_first else 0))  # torch unrolls the steps.
        return result

    def run(self, ctx: Context, input: Meta, hx: Any) -> tuple[Meta, Any]:
        need_rank(ctx, tensor(input), 2, 3, raises="ValueError")
        need_width(ctx, input, -1, Axis(self.input_size, setting="input_size"), "features")
        dtype = shared_dtype(ctx, input, vars(self)["weight_ih_l0"])
        *front, _ = ctx.shape_of(input, "batch length features" if self.batch_first else "length batch features")
        batch = front[:-1] if self.batch_first else front[1:]
        directions, width = 1 + bool(self.bidirectional), self.proj_size or self.hidden_size
        states = [Meta((directions * self.num_layers, *batch, size), dtype) for size in (width, self.hidden_size)]
        _check_states(ctx, hx, *states[: self.states])
        return Meta((*front, directions * width), dtype, None), tuple(states) if self.states == 2 else states[0]


@layer("torch.nn.RNN")
class RNN(Recurrent):
    gates = 1
    options = ("num_layers", "nonlinearity", *Recurrent.options[1:])


@layer("torch.nn.GRU")
class GRU(Recurrent):
    gates = 3


@layer("torch.nn.LSTM")
class LSTM(Recurrent):
    gates, states = 4, 2


@layer("torch.nn.RNNCell")
class Cell(Layer):
    gates = states = 1

    def __init__(self, input_size: Size, hidden_size: Size, bias: bool = True, *_: object, **keywords: object) -> None:
        self.input_size, self.hidden_size = as_size(input_size), as_size(hidden_size)
        rows, dtype = self.gates * self.hidden_size, keywords.get("dtype")
        self.weight_ih = parameter(rows, input_size, dtype=dtype)
        self.weight_hh = parameter(rows, hidden_size, dtype=dtype)
        self.bias_ih = self.bias_hh = parameter(rows, dtype=dtype) if bias else None

    def forward(self, ctx: Context, input: Meta, hx: Any = None) -> Any:
        need_rank(ctx, input, 1, 2, raises="ValueError")
        need_width(ctx, input, -1, Axis(self.input_size, setting="input_size"), "features")
        *batch, _ = ctx.shape_of(input, "batch features")
        state = Meta((*batch, self.hidden_size), shared_dtype(ctx, input, self.weight_ih))
        _check_states(ctx, hx, *[state] * self.states)
        return (state, state) if self.states == 2 else state


@layer("torch.nn.GRUCell")
class GRUCell(Cell):
    gates = 3


@layer("torch.nn.LSTMCell")
class LSTMCell(Cell):
    gates, states = 4, 2
