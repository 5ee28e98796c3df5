import ast
from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Kind, Origin, Use
from modellint.tools.tracing.fixes import operations
from modellint.tools.tracing.traced_values import is_check, only_reports, shape_may_change, whole_test, why_traced


class ShapeFrozen(Rule[TensorUse]):
    """A size that `jit.trace` turns into a constant.

    ## Why

    `x.size(0)` stays part of a trace, but `len(x)`, `int(size)`, a loop over a size and a branch on one do not. Nothing
    raises, and another input shape gives a wrong result. This is a warning when a differing or dynamic shape is in
    sight, and otherwise `info`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x.sum(0) / len(x)  # breaks: trace

    def build():
        return Net(), [(torch.randn(2, 4),), (torch.randn(5, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x.sum(0) / x.size(0)

    def build():
        return Net(), [(torch.randn(2, 4),), (torch.randn(5, 4),)]
    ```

    ## Fix

    Safe: `len(x)` becomes `x.size(0)`, and `int(size / k)` becomes `size // k`, which is unsafe if `k` may be a
    float. A fix is offered only for a warning.
    """

    code = "ML509"
    name = "shape-frozen"
    targets = ("trace",)
    fact = TensorUse

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor, use = fact.tensor, fact.use
        if tensor.ragged or tensor.origin < Origin.SHAPE or tensor.is_guess:
            return None
        where, axis = fact.where, None
        if use in (Use.LENGTH, Use.ITERATE) and tensor.kind is Kind.TENSOR:
            what, axis = "length", 0
        elif use in (Use.NUMBER, Use.RANGE, Use.EXTREME, Use.MATH, Use.NUMPY_CALL) and tensor.kind is Kind.SIZE:
            what = "size"
        elif use is Use.BRANCH and tensor.kind is Kind.SIZE and not only_reports(where):
            what, where = "branch", whole_test(where)
        else:
            return None
        statement = fact.where.statement()
        if is_check(fact.where) or isinstance(statement, (ast.Assert, ast.Raise)):
            return None
        message = f"jit.trace keeps the example's {what} here, so an input of another shape can give a wrong result."
        advice = "compute with `x.size(i)` and tensor operations, or script this part"
        return Report(
            message, where, [why_traced(tensor)], advice, silent=True, info=not shape_may_change(tensor, run, axis)
        )

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if fact.use not in (Use.LENGTH, Use.NUMBER) or not shape_may_change(fact.tensor, run):
            return None
        return first_fix(
            fact.where, editor, partial(operations.size_for_len, tensor=fact.tensor), operations.floor_division
        )
