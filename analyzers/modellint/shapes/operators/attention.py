"""Attention, and the stock transformer."""

from __future__ import annotations

from copy import copy
from typing import Any

from modellint.shapes import Axis, Context, DType, Fault, Layer, Meta, Mismatch, Size, Unknowable, axis_of, eq, layer
from modellint.shapes.operators.broadcasting import broadcast, broadcast_into
from modellint.shapes.operators.common import (
    as_dtype,
    as_size,
    functional,
    is_integral,
    need,
    need_rank,
    parameter,
    resized,
    same_shape,
    shared_dtype,
    stacked,
    tensor,
    under,
)
from modellint.shapes.operators.linear import Linear
from modellint.shapes.operators.normalization import LayerNorm


@functional("scaled_dot_product_attention")
def scaled_dot_product_attention(
    ctx: Context, query: Meta, key: Meta, value: Meta, attn_mask: object = None, *_: object, **keywords: object
) -> Meta:
    for operand in (query, key, value):
        need_rank(ctx, tensor(operand), 2, what="an operand of attention")
    ctx.same(axis_of(key, -1), axis_of(query, -1), Fault.SIZES, "keys have {0} features, but queries have {1}")
    ctx.holds(eq(value.size(-2), key.size(-2)))  # Not every kernel checks it.
    dtype = shared_dtype(ctx, query, key, ("the query", "the key"))
    if keywords.get("enable_gqa", False) is not False:
        key, value = (resized(each, -3, query.size(-3)) for each in (key, value))
    batch = broadcast(ctx, *(operand.with_last(2, ()) for operand in (query, key, value)))
    if isinstance(attn_mask, Meta):
        _need_mask_dtype(ctx, attn_mask, "RuntimeError")
        broadcast_into(ctx, attn_mask, batch.with_last(0, (query.size(-2), key.size(-2))), "the mask")
    return batch.with_last(0, (query.size(-2), value.size(-1))).to(dtype).with_strides(None)


def _need_mask_dtype(ctx: Context, mask: Meta, raises: str) -> None:
    if is_integral(mask.dtype) and mask.dtype != "bool":
        ctx.fail(Fault.DTYPE, f"the mask is {mask.dtype}, but must be bool or floating point", mask, raises=raises)


@layer("torch.nn.MultiheadAttention")
class MultiheadAttention(Layer):
    def __init__(
        self,
        embed_dim: Size,
        num_heads: Size,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: Size | None = None,
        vdim: Size | None = None,
        batch_first: bool = False,
        device: object = None,
        dtype: DType = None,
    ) -> None:
        self.embed_dim = width = as_size(embed_dim)
        self.num_heads, self.batch_first, self.add_zero_attn = as_size(num_heads), batch_first, add_zero_attn
        self.kdim, self.vdim = (width if size is None else as_size(size) for size in (kdim, vdim))
        if isinstance(width, int) and isinstance(num_heads, int) and num_heads > 0 and width % num_heads:
            message = f"embed_dim is {width}, which does not divide into {num_heads} heads"
            raise Mismatch(Fault.WIDTH, message, Axis(width, setting="embed_dim"), raises="AssertionError")
        self.head_dim, self.dropout = width // self.num_heads, dropout
        packed = self.kdim == self.vdim == width
        self.in_proj_weight = parameter(3 * width, width, dtype=dtype) if packed else None
        self.q_proj_weight, self.k_proj_weight, self.v_proj_weight = (
            None if packed else parameter(width, size, dtype=dtype) for size in (width, self.kdim, self.vdim)
        )
        self.in_proj_bias = parameter(3 * width, dtype=dtype) if bias else None
        self.bias_k = self.bias_v = parameter(1, 1, width, dtype=dtype) if add_bias_kv else None
        self.out_proj = Linear(width, width, bias, device, dtype)

    def forward(
        self,
        ctx: Context,
        query: Meta,
        key: Meta,
        value: Meta,
        key_padding_mask: object = None,
        need_weights: bool = True,
        attn_mask: object = None,
        average_attn_weights: bool = True,
        is_causal: object = False,
    ) -> tuple[Meta, Meta | None]:
        need_rank(ctx, query, 2, 3, "the query", "AssertionError")
        rank = len(shape := ctx.shape_of(query, f"{'batch length' if self.batch_first else 'length batch'} features"))
        for name, operand, setting in (("query", query, "embed_dim"), ("key", key, "kdim"), ("value", value, "vdim")):
            need_rank(ctx, tensor(operand), rank, rank, f"the {name}", "AssertionError")
            sides = axis_of(operand, -1), Axis(getattr(self, setting), setting=setting)
            message = f"the {name} has {{0}} features, but {{1}} are expected"
            raises = "AssertionError" if operand is query else "RuntimeError"
            need(ctx, eq(sides[0].size, sides[1].size), Fault.WIDTH, message, *sides, raises=raises)
        across, along = (-3, -2) if self.batch_first or rank == 2 else (-2, -3)
        batch = [query.size(across)] if rank == 3 else []
        for operand in (key, value) if batch else ():
            message = "keys or values have a batch of {0}, but the queries one of {1}"
            ctx.same(axis_of(operand, across), axis_of(query, across), Fault.SIZES, message)
        targets = query.size(along)
        sources = ctx.same(axis_of(value, along), axis_of(key, along), Fault.SIZES, "there are {0} values for {1} keys")
        if isinstance(key_padding_mask, Meta):
            _need_mask_dtype(ctx, key_padding_mask, "AssertionError")
            message = "key_padding_mask has shape {0}, but must have {1}"
            same_shape(ctx, key_padding_mask, Meta((*batch, sources)), message, "AssertionError")
        if isinstance(attn_mask, Meta) and attn_mask.ranked and is_causal is False:
            _need_mask_dtype(ctx, attn_mask, "AssertionError")
            heads = [(batch[0] if batch else 1) * self.num_heads] * (attn_mask.ndim > 2)
            same_shape(ctx, attn_mask, Meta((*heads, targets, sources)), "attn_mask has shape {0}, but must have {1}")
        dtype = shared_dtype(ctx, query, self.out_proj.weight)
        output = Meta([*shape[:-1], self.out_proj.weight.size(-2)], dtype, None)
        if not need_weights:
            return output, None
        sources += (self.bias_k is not None) + bool(self.add_zero_attn)
        return output, Meta((*batch, *[self.num_heads] * (not average_attn_weights), targets, sources), dtype, None)


_ATTENTION_PARAMETERS = """
    in_proj_weight in_proj_bias bias_k bias_v add_zero_attn dropout_p out_proj_weight out_proj_bias training
    key_padding_mask need_weights attn_mask use_separate_proj_weight q_proj_weight k_proj_weight v_proj_weight static_k
    static_v average_attn_weights is_causal
"""


@functional("multi_head_attention_forward")
def multi_head_attention_forward(
    ctx: Context,
    query: Meta,
    key: Meta,
    value: Meta,
    embed_dim_to_check: Size,
    num_heads: Size,
    *args: Any,
    **named: Any,
) -> Any:
    given = dict(zip(_ATTENTION_PARAMETERS.split(), args)) | named
    if given.get("static_k") is not None or given.get("static_v") is not None:
        raise Unknowable
    kdim, vdim = (
        tensor(given[name]).size(-1) if given.get("use_separate_proj_weight") else None
        for name in ("k_proj_weight", "v_proj_weight")
    )
    extras = given["bias_k"] is not None, given["add_zero_attn"]
    attention = MultiheadAttention(embed_dim_to_check, num_heads, 0.0, True, *extras, kdim, vdim)
    attention.out_proj.weight = tensor(given["out_proj_weight"])
    options = ("key_padding_mask", "need_weights", "attn_mask", "average_attn_weights", "is_causal")
    return attention.forward(ctx, query, key, value, **{name: given[name] for name in options if name in given})


@layer("torch.nn.TransformerEncoderLayer")
class EncoderLayer(Layer):
    def __init__(
        self,
        d_model: Size,
        nhead: Size,
        dim_feedforward: Size = 2048,
        dropout: float = 0.1,
        activation: object = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: object = None,
        dtype: DType = None,
    ) -> None:
        self.self_attn = MultiheadAttention(d_model, nhead, dropout, bias, batch_first=batch_first, dtype=dtype)
        self.linear1 = Linear(d_model, dim_feedforward, bias, device, dtype)
        self.linear2 = Linear(dim_feedforward, d_model, bias, device, dtype)
        self.norm1, self.norm2 = (LayerNorm(d_model, bias=bias, dtype=dtype) for _ in range(2))

    def forward(
        self, ctx: Context, src: Meta, src_mask: Any = None, src_key_padding_mask: Any = None, is_causal: Any = False
    ) -> Meta:
        causal = is_causal or False
        return self.self_attn.forward(ctx, src, src, src, src_key_padding_mask, False, src_mask, is_causal=causal)[0]


@layer("torch.nn.TransformerDecoderLayer")
class DecoderLayer(EncoderLayer):
    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        self.multihead_attn, self.norm3 = copy(self.self_attn), copy(self.norm1)

    def forward(  # type: ignore[override]
        self,
        ctx: Context,
        tgt: Meta,
        memory: Meta,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        tgt_key_padding_mask: Any = None,
        memory_key_padding_mask: Any = None,
        tgt_is_causal: Any = False,
        memory_is_causal: Any = False,
    ) -> Meta:
        query = super().forward(ctx, tgt, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        masks = memory_key_padding_mask, False, memory_mask
        return self.multihead_attn.forward(ctx, query, memory, memory, *masks, is_causal=memory_is_causal)[0]


class Stack(Layer):
    """Copies of one stock layer, each of which keeps the shape."""

    def __init__(self, model: object, num_layers: int, norm: object) -> None:
        if not isinstance(model, EncoderLayer) or not (norm is None or isinstance(norm, LayerNorm)):
            raise Unknowable
        self.layers, self.num_layers, self.norm = [copy(model) for _ in stacked(num_layers)], num_layers, norm

    def forward(self, ctx: Context, *args: Any, **keywords: Any) -> Meta:
        result = self.layers[0].forward(ctx, *args, **keywords)
        return result if self.norm is None else self.norm.forward(ctx, result)


@layer("torch.nn.TransformerEncoder")
class Encoder(Stack):
    def __init__(self, encoder_layer: object, num_layers: int, norm: object = None, *_: object, **__: object) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def forward(
        self, ctx: Context, src: Meta, mask: Any = None, src_key_padding_mask: Any = None, is_causal: Any = None
    ) -> Meta:
        return super().forward(ctx, src, mask, src_key_padding_mask, is_causal)


@layer("torch.nn.TransformerDecoder")
class Decoder(Stack):
    def __init__(self, decoder_layer: object, num_layers: int, norm: object = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)


@layer("torch.nn.Transformer")
class Transformer(Layer):
    def __init__(
        self,
        d_model: Size = 512,
        nhead: Size = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: Size = 2048,
        dropout: float = 0.1,
        activation: object = None,
        custom_encoder: object = None,
        custom_decoder: object = None,
        *args: Any,
        **keywords: Any,
    ) -> None:
        if custom_encoder is not None or custom_decoder is not None:
            raise Unknowable
        settings: tuple[Any, ...] = d_model, nhead, dim_feedforward, dropout, activation, *args
        encoding, decoding = EncoderLayer(*settings, **keywords), DecoderLayer(*settings, **keywords)
        self.encoder = Encoder(encoding, num_encoder_layers, copy(encoding.norm1))
        self.decoder = Decoder(decoding, num_decoder_layers, copy(decoding.norm1))
        self.d_model, self.nhead, self.batch_first = d_model, nhead, encoding.self_attn.batch_first

    def forward(self, ctx: Context, src: Meta, tgt: Meta, src_mask: Any = None, *args: Any, **keywords: Any) -> Meta:
        padding = keywords.pop("src_key_padding_mask", args[2] if len(args) > 2 else None)
        memory = self.encoder.forward(ctx, src, src_mask, padding, keywords.pop("src_is_causal", None))
        return self.decoder.forward(ctx, tgt, memory, *args[:2], *args[3:5], **keywords)


@under("torch.nn.Transformer")("generate_square_subsequent_mask")
def square_mask(ctx: Context, sz: Size, device: object = None, dtype: object = None) -> Meta:
    return Meta((as_size(sz),) * 2, as_dtype(dtype, ctx.default_dtype))
