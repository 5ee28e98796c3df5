"""How a finding speaks of a guard."""

from collections.abc import Iterable

from modellint.interpreter import Where
from modellint.tools.export.facts import Guard
from modellint.tools.tracing.dynamic import DynamicAxis

_STATIC = "or leave the axis static"
_WHOLE = "work on the whole tensor at once"
_USES = {
    "len": ("`len()`", "use `x.shape[0]`"),
    "int": ("`int()`", "use the size as it is, and `//` to divide it"),
    "float": ("`float()`", "use the size as it is"),
    "range": ("`range()`", f"{_WHOLE}, {_STATIC}"),
    "iteration": ("going through the rows", f"{_WHOLE}, {_STATIC}"),
    "*": ("unpacking the rows", f"{_WHOLE}, {_STATIC}"),
    "repetition": ("repeating a list", "use `repeat` or `expand` on a tensor"),
    "index": ("indexing a Python sequence", f"index a tensor, {_STATIC}"),
    "hash": ("hashing", "do not keep the size in a set, dict or cache"),
    "branch": ("this test", f"keep both sides with `torch.cond`, {_STATIC}"),
    "math.sqrt": ("`math.sqrt`", "use `size ** 0.5`"),
    "torch.Size.numel": ("`Size.numel()`", "use `math.prod` of the shape"),
    **dict.fromkeys(("torch._assert", "torch._check"), ("this check", "leave the axis static")),
    **{
        f"torch.nn.{name}": (f"`{name}`, which export unrolls step by step,", "pad to one length, and leave it static")
        for name in ("LSTM", "GRU", "RNN")
    },
    **{
        name: (f"`{name.rpartition('.')[2]}`", "use `torch.tensor`, which keeps the symbol")
        for name in ("torch.as_tensor", "torch.Tensor", "torch.LongTensor", "torch.Tensor.new_tensor")
    },
}


def named(why: str) -> str:
    last = why.rpartition(".")[2]
    if why in _USES:
        return _USES[why][0]
    return "this subscript" if last.endswith("item__") else "this operation" if last.endswith("__") else f"`{last}`"


def how_fixed(guard: Guard) -> tuple[str, str]:
    """What fixes a size, and the advice."""
    if guard.why in _USES:
        return _USES[guard.why]
    return named(guard.why), f"derive the other size from the input's, or declare it dynamic too, {_STATIC}"


def how_narrowed(guard: Guard) -> str:
    if guard.why == "torch.layout":
        return "an axis of this result has size 1, which torch treats apart"
    if guard.why == "branch":
        return "this test would go the other way"
    return f"`{guard.test}` is false, and {named(guard.why)} relies on that"


def declarations(axes: Iterable[DynamicAxis]) -> list[tuple[Where, str]]:
    return [(declared.dim.where, f"`{declared.dim.name}` is declared here") for declared in axes if declared.dim.where]
