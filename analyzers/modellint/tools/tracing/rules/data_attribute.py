import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix, targets_of
from modellint.lint.rule import Report, Rule, Run
from modellint.models.tensors import Origin, Tensor
from modellint.syntax.nodes import callee_name, method_name
from modellint.tools import TOOLS
from modellint.tools.tracing.capture import DataRead
from modellint.tools.tracing.fixes import operations
from modellint.tools.tracing.mode import DataAssigned

_NEW_TENSOR = "compute a new tensor, and use that"
_DETACH = "use `detach()`"
_DRAWS = ("normal_", "uniform_", "bernoulli_", "random_", "exponential_")
_MOVES = ("to", "cpu", "cuda", "float", "half", "type", "type_as", "contiguous")


class DataAttribute(Rule[DataAssigned | DataRead]):
    """A tensor is read or assigned through `.data` in `forward`.

    ## Why

    Binarized layers, pruning masks and max-norm constraints often assign to `.data`. FX and `jit.trace` do not record
    that. Nothing raises: the graph goes on with the old values. `torch.compile` accepts it for the model's own state,
    and otherwise raises `Unsupported: Failed to mutate tensor data attribute`.

    Reading `.data` is enough to stop `torch.export`:
    `RuntimeError: We found a fake tensor in the exported program constant's list`. `jit.trace` silently takes an
    activation's `.data` for a constant, and drops a draw into a buffer's, such as `self.noise.data.normal_()`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            y = x * 2
            y.data = y.data.sign()  # breaks: fx trace export compile
            return y

    def build():
        return Net(), [(torch.randn(2, 4),), (torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            y = x * 2
            return y + (y.sign() - y).detach()

    def build():
        return Net(), [(torch.randn(2, 4),), (torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: a read of `.data` becomes `detach()`. An assignment has no fix, because the right change depends on which
    gradient is wanted.
    """

    code = "ML512"
    name = "data-attribute"
    targets = ("fx", "trace", "export", "compile")
    fact = (DataAssigned, DataRead)

    def check(self, fact: DataAssigned | DataRead, run: Run) -> Report | None:
        return _assigned(fact, run.target) if isinstance(fact, DataAssigned) else _read(fact, run.target)

    def fix(self, fact: DataAssigned | DataRead, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, operations.detach_for_data) if isinstance(fact, DataRead) else None


def _assigned(fact: DataAssigned, target: str) -> Report | None:
    is_state = fact.tensor.role in ("parameter", "buffer", "transient")
    from_input = isinstance(fact.value, Tensor) and fact.value.origin is Origin.INPUT
    if is_state and target == "trace" and not from_input:
        return None  # Tracing makes the change once, and it stays.
    if target == "export" or not fact.tensor.traced:
        return Report(
            f"{TOOLS[target].title} stops here: it cannot record an assignment to `.data`.", advice=_NEW_TENSOR
        )
    if callee_name(getattr(fact.where.node, "value", fact.where.node)) in _MOVES:
        return None
    message = f"{TOOLS[target].title} drops this assignment to `.data`, so the graph goes on with the old values."
    return Report(message, advice=_NEW_TENSOR, silent=True)


def _read(fact: DataRead, target: str) -> Report | None:
    assigned = [getattr(one, "attr", "") for one in targets_of(fact.where.statement())]
    if "data" in assigned:
        return None  # The assignment is reported.
    if target == "export":
        return Report("torch.export fails: it loses track of a tensor that is read through `.data`.", advice=_DETACH)
    is_used = not all(assigned) if assigned else not isinstance(fact.where.statement(), ast.Expr)
    is_updated = any(method_name(one).endswith("_") for one in fact.where.enclosing()[:2])
    if target == "trace" and fact.tensor.origin is Origin.INPUT and (is_used or is_updated):
        message = "jit.trace takes `.data` for a constant, and keeps the values that the example input gives."
        return Report(message, advice=_DETACH, silent=True)
    if target == "trace" and not is_used and any(method_name(one) in _DRAWS for one in fact.where.enclosing()[:2]):
        message = "jit.trace drops this draw into `.data`, so every call reuses the values that tracing drew."
        return Report(message, advice=_DETACH, silent=True)
    return None
