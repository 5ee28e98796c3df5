"""What torch itself does with masks, where that stops export or Dynamo. All rows are measured."""

from collections.abc import Iterator
from typing import NamedTuple

from modellint.interpreter import NONE, Call, Instance, Machine, Seq, Value
from modellint.models.stock_layers import stock_name
from modellint.models.stock_shapes import BUILT
from modellint.models.tensors import Kind, Tensor, meta_of
from modellint.tools.tracing.limits import Limit


class _Masks(NamedTuple):
    """The parameters for one attention."""

    mask: str
    padding: str
    hint: str = ""
    """Where this is None, the layer compares the mask with a causal one."""


_SOURCE = _Masks("src_mask", "src_key_padding_mask")
_TARGET = _Masks("tgt_mask", "tgt_key_padding_mask")
_MEMORY = _Masks("memory_mask", "memory_key_padding_mask")
_DECODING = "tgt memory tgt_mask memory_mask tgt_key_padding_mask memory_key_padding_mask tgt_is_causal"
_LAYERS: dict[str | None, tuple[str, list[_Masks]]] = {
    "torch.nn.MultiheadAttention": (
        "query key value key_padding_mask need_weights attn_mask",
        [_Masks("attn_mask", "key_padding_mask")],
    ),
    "torch.nn.TransformerEncoderLayer": ("src src_mask src_key_padding_mask", [_SOURCE]),
    "torch.nn.TransformerDecoderLayer": (_DECODING, [_TARGET, _MEMORY]),
    "torch.nn.TransformerEncoder": (
        "src mask src_key_padding_mask is_causal",
        [_SOURCE._replace(mask="mask", hint="is_causal")],
    ),
    "torch.nn.TransformerDecoder": (_DECODING, [_TARGET._replace(hint="tgt_is_causal"), _MEMORY]),
    "torch.nn.Transformer": (
        """src tgt src_mask tgt_mask memory_mask src_key_padding_mask tgt_key_padding_mask memory_key_padding_mask
        src_is_causal tgt_is_causal""",
        [_SOURCE._replace(hint="src_is_causal"), _TARGET._replace(hint="tgt_is_causal"), _MEMORY],
    ),
}
BYTE_MASK = Limit(("export", "compile"), "a mask of dtype `uint8`", "convert it with `.bool()`")


def _given(layer: Instance, call: Call) -> Iterator[tuple[_Masks, dict[str, Value]]]:
    """Each attention that gets a mask, with all the arguments by name."""
    parameters, attentions = _LAYERS.get(stock_name(layer), ("", []))
    if attentions and not (call.rest or call.more):
        given = dict(zip(parameters.split(), call.args)) | call.kwargs
        yield from ((masks, given) for masks in attentions if given.get(masks.mask, NONE) is not NONE)


def _is_stock(layer: Instance) -> bool:
    """Whether the layers inside it are torch's own too."""
    return getattr(layer.notes.get(BUILT), "rule", None) is not None


def compared_mask(vm: Machine, layer: Instance, call: Call) -> tuple[str, str] | None:
    """Where the layer reads a mask's values to see whether it is causal: what it does, and the advice."""
    for masks, given in _given(layer, call):
        if masks.hint and given.get(masks.hint, NONE) is NONE:
            meta = meta_of(given[masks.mask])
            if not meta.ranked or not (_is_stock(layer) or stock_name(layer) != "torch.nn.Transformer"):
                advice = f"Pass `{masks.hint}`."
                vm.give_up(f"whether this layer reads the values of `{masks.mask}`", vm.where(call.node), advice)
            elif meta.ndim == 2:
                what = f"`{layer.class_name}` reads the values of `{masks.mask}` to see whether it is causal"
                return what, f"pass `{masks.hint}=False`, which suits any mask, or `True` for a causal one"
    return None


def mixed_masks(layer: Instance, call: Call) -> tuple[str, str] | None:
    """The names of two masks for one attention whose dtypes differ. torch warns of that."""
    for masks, given in _given(layer, call):
        dtypes = {meta_of(given.get(name, NONE)).dtype for name in (masks.mask, masks.padding)}
        if len(dtypes) == 2 and None not in dtypes and _is_stock(layer):
            return masks.mask, masks.padding
    return None


def has_byte_mask(name: str, call: Call) -> bool:
    """Real tensors still take one, with a warning. Fake ones do not."""
    if name == "torch.Tensor.__getitem__":
        masks = key.content.values if isinstance(key := call.arg(1), Seq) and key.kind == "tuple" else (key,)
    elif name in ("torch.where", "torch.Tensor.where") and len(call.values()) == 3:
        masks = (call.arg(int(name != "torch.where"), "condition"),)
    else:
        return False
    return any(isinstance(one, Tensor) and one.kind is Kind.TENSOR and one.meta.dtype == "uint8" for one in masks)
