"""Calling a rule that is written for torch with Paddle's arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from modellint.shapes import Context, Fault, Meta, Mismatch, Unknowable, rule
from modellint.shapes.operators.views import movedim
from modellint.shapes.table import Rule

_KEYWORDS = {"x": "input", "y": "other", "axis": "dim", "label": "target"}


def adapted(operator: Rule, order: str = "") -> Rule:
    """`order` gives Paddle's parameters under the rule's names, where their order differs. A `-` drops one."""
    names = [name.lstrip("-") for name in order.split()]
    dropped = {"name", *[name[1:] for name in order.split() if name[0] == "-"]}

    def call(ctx: Context, /, *args: Any, **keywords: Any) -> Any:
        if names:
            args, keywords = (), dict(zip(names, args)) | keywords
        keywords = {_KEYWORDS.get(key, key): value for key, value in keywords.items() if key not in dropped}
        try:
            return _without_layout(operator(ctx, *args, **keywords))
        except Mismatch as mismatch:
            if mismatch.fault in (Fault.DTYPE, Fault.STRIDES):  # Here Paddle accepts more than torch.
                raise Unknowable from None
            mismatch.raises = "IndexError" if mismatch.raises == "IndexError" else "ValueError"
            raise

    return call


def _without_layout(result: Any) -> Any:
    if isinstance(result, (tuple, list)):
        return (list if isinstance(result, list) else tuple)(map(_without_layout, result))
    return result.with_strides(None) if isinstance(result, Meta) else result


def _under(*owners: str) -> Callable[..., Callable[[Rule], Rule]]:
    def named(names: str, order: str = "") -> Callable[[Rule], Rule]:
        def register(operator: Rule) -> Rule:
            rule(*[f"{owner}.{name}" for name in names.split() for owner in owners])(adapted(operator, order))
            return operator

        return register

    return named


function = _under("paddle")
method = _under("paddle.Tensor")
both = _under("paddle", "paddle.Tensor")
functional = _under("paddle.nn.functional")


def channels_first(ctx: Context, input: Meta, data_format: object, operator: Callable[[Meta], Any]) -> Any:
    """Apply an operator that expects channels on axis 1, wherever `data_format` has them."""
    if data_format is not None and not isinstance(data_format, str):
        raise Unknowable
    if data_format is None or data_format.startswith("NC"):
        return operator(input)
    return movedim(ctx, operator(movedim(ctx, input, -1, 1)), 1, -1)
