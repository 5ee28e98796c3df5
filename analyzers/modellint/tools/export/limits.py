"""Calls that export cannot record, in each of its two captures. All rows are measured."""

from modellint.interpreter import Call, Seq
from modellint.interpreter.described import each
from modellint.models.layers import LAYER, has_parameters, is_layer
from modellint.models.tensors import Kind, tensors_in
from modellint.tools.tracing.limits import Limit

_EXPORT = ("export",)
_OUTSIDE = "move it out of `forward`, or export with `strict=False`"
_PACKED = "a packed sequence, whose layout tensor values decide"
_PADDED = "run the layer on the padded batch, and mask its output"


def _on_traced(call: Call) -> bool:
    return any(tensor.traced and tensor.kind is Kind.TENSOR for tensor in tensors_in(call.values()))


def _lists_tensors(call: Call) -> bool:
    data = call.get(0, "data")
    return isinstance(data, Seq) and _on_traced(Call([data], {}, call.node))


def _moves_weights(call: Call) -> bool:
    return is_layer(layer := call.get(0)) and has_parameters(layer)


def _rows(names: list[str], what: str, advice: str) -> dict[str, Limit]:
    return {name: Limit(_EXPORT, what.format(name.rpartition(".")[2]), advice, _on_traced) for name in names}


BOTH: dict[str, Limit] = {
    **_rows(
        each("torch", "equal allclose Tensor.equal Tensor.allclose"),
        "`{}`, which gives a Python bool",
        "use `(a == b).all()` or `torch.isclose(a, b).all()`, and keep the result a tensor",
    ),
    **_rows(
        each("torch", "cov corrcoef linalg.lstsq nn.functional.ctc_loss nn.functional.gaussian_nll_loss"),
        "`{}`, which reads tensor values",
        "compute it outside the exported module",
    ),
    "torch.nn.utils.rnn.pad_packed_sequence": Limit(_EXPORT, f"unpacking {_PACKED}", _PADDED),
}
PACKED_RECURRENCE = Limit(_EXPORT, f"a recurrent layer on {_PACKED}", _PADDED)
CAUGHT_IN_LAYER = Limit(
    _EXPORT, "a call of a layer that raises `TypeError`, even if that is caught", "choose the arguments before the call"
)
SCRIPTED_LAYER = Limit(_EXPORT, "a call of a layer that TorchScript has compiled", "keep the layer a plain `nn.Module`")
OWN_ATTRIBUTE = Limit(_EXPORT, "an attribute that was set on a parameter", "keep the value on the module")
SAVE_RESULT = frozenset({"tanh", "sigmoid", "exp", "sqrt", "rsqrt", "relu", "softmax", "log_softmax"})
"""Autograd keeps their result for the gradient, and export loses track of it there."""
SAVED_RESULT = Limit(_EXPORT, "`torch.autograd.grad` through an activation", "take the gradient outside the module")
INTERPOLATE = "torch.nn.functional.interpolate"
PLAIN_NUMBERS: dict[str, tuple[int, str]] = {
    "torch.nn.functional.one_hot": (1, "num_classes"),
    "torch.nn.functional.dropout": (1, "p"),
    "torch.linspace": (2, "steps"),
    "torch.split": (1, "split_size_or_sections"),
    "torch.Tensor.split": (1, "split_size"),
    **{f"torch.nn.functional.{kind}_pool{axes}d": (1, "kernel_size") for kind in ("avg", "max") for axes in (1, 2, 3)},
}
"""The argument whose value the operator must know. Most others take a symbol."""
ASK_SIZES = frozenset(
    each("torch.nn.functional", "mse_loss l1_loss smooth_l1_loss binary_cross_entropy binary_cross_entropy_with_logits")
    + each("torch", "roll Tensor.roll")
)
"""These test whether their two tensors have one shape, or whether their one tensor is empty."""
NON_STRICT: dict[str, Limit] = {
    **_rows(each("torch", "_shape_as_tensor _reshape_from_tensor"), "a shape as a tensor", "use `shape` and `reshape`"),
    **dict.fromkeys(
        each("torch", "tensor as_tensor Tensor FloatTensor LongTensor"),
        Limit(_EXPORT, "a tensor that is made from a list of tensors", "use `torch.stack`", _lists_tensors),
    ),
    **dict.fromkeys(
        each(LAYER, "to float double half bfloat16 cpu cuda type"),
        Limit(_EXPORT, "moving a layer's weights", "move the model before calling it", _moves_weights),
    ),
}
STRICT: dict[str, str] = {
    **dict.fromkeys(each("time", "time time_ns perf_counter monotonic process_time sleep"), _OUTSIDE),
    **dict.fromkeys(each("torch", "manual_seed Tensor.backward autograd.grad Tensor.resize_"), _OUTSIDE),
    **dict.fromkeys(each("random", "random uniform choice gauss"), "draw with torch"),
    "logging.getLogger": "make the logger at the top of the file",
    "torch.nn.Parameter": "make it in `__init__`, or use the tensor as it is",
    "torch.autograd.Variable": "use the tensor as it is",
    "torch.nn.utils.rnn.pack_padded_sequence": _PADDED,
}
"""What Dynamo refuses with `strict=True`, and the advice."""
