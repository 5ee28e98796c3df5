"""Whether `torch.cond` can stand for a branch: both sides must be traceable, pure, and give like tensors."""

import ast
from collections.abc import Callable

from modellint.interpreter import Call, Fact, Instance, Machine, OutOfBudget, Raised, Value, Where, constant
from modellint.lint.editor import NoFix
from modellint.models.mode import Mode
from modellint.models.stock_layers import stock_name
from modellint.models.tensors import Kind, Tensor, Use
from modellint.shapes import example_of
from modellint.tools.tracing.fixes.branches import sides_of

_RECURRENT = ("torch.nn.RNN", "torch.nn.LSTM", "torch.nn.GRU")


class SidesAlike(Fact):
    """`torch.cond` can stand for the branch on the test at `where`."""

    aliases: tuple[bool, ...]


class _Trial(Mode):
    follows_sizes = False
    is_pure = True
    stock_call: ast.AST | None = None

    def __init__(self, refuses: Callable[[str], bool]) -> None:
        self.refuses = refuses

    def use(
        self, vm: Machine, use: Use, tensor: Tensor, node: ast.AST, detail: str = "", container: Value | None = None
    ) -> None:
        self.is_pure &= not tensor.holds_data

    def operated(self, vm: Machine, operands: list[Tensor], result: Tensor, node: ast.AST) -> None:
        self.is_pure &= all(operand.kind is not Kind.NUMBER for operand in operands)  # No branch can close over one.

    def stored(self, vm: Machine, owner: Instance, name: str, value: Value, node: ast.AST) -> Value:
        self.is_pure = False
        return value

    def update_in_place(
        self, vm: Machine, tensor: Tensor, operator: str, other: Value, node: ast.AugAssign
    ) -> Value | None:
        self.is_pure = False
        return None

    def call_external(self, vm: Machine, name: str, call: Call) -> Value | None:
        is_in_place = (name.endswith("_") and not name.endswith("__")) or constant(call.kwargs.get("inplace"))
        self.is_pure &= not (is_in_place or self.refuses(name))
        return None

    def stock_forward(self, vm: Machine, layer: Instance, call: Call) -> None:
        name = stock_name(layer) or ""
        self.is_pure &= not ("BatchNorm" in name or name in _RECURRENT or constant(layer.attrs.get("inplace")))
        self.stock_call = call.node if "weight" in layer.attrs else None


def aliases(vm: Machine, test: Where, refuses: Callable[[str], bool]) -> tuple[bool, ...]:
    """For each side, whether it may share memory with a variable. Nothing where `torch.cond` will not do."""
    trial, metas, found = _Trial(refuses), set(), []
    try:
        with vm.sandbox(trial) as facts:
            for side in sides_of(test)[2:]:
                result = vm.evaluate(side)
                if not isinstance(result, Tensor) or result.kind is not Kind.TENSOR:
                    return ()
                metas.add(result.meta)
                found.append(not isinstance(side, (ast.BinOp, ast.UnaryOp)) and side is not trial.stock_call)
    except (NoFix, Raised, OutOfBudget):
        return ()
    meta = metas.pop()
    is_known = (
        meta.ranked and meta.dtype and meta.strides == () and all(example_of(size) is not None for size in meta.sizes)
    )
    return tuple(found) if trial.is_pure and is_known and not metas and not facts else ()
