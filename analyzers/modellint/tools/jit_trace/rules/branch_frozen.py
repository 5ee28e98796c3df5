import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Kind, Use
from modellint.tools.tracing.fixes import branches
from modellint.tools.tracing.traced_values import changes_nothing, is_check, varies_with_input, whole_test, why_traced


class BranchFrozen(Rule[TensorUse]):
    """Control flow on tensor values, which `jit.trace` takes one way for good.

    ## Why

    `jit.trace` and the legacy ONNX exporter record the path of the example input: the branch taken, the number of
    rounds, the layer chosen. There is only
    `TracerWarning: Converting a tensor to a Python boolean might cause the trace to be incorrect`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if x.sum() > 0:  # breaks: trace
                return x * 2
            return -x

    def build():
        return Net(), [(torch.ones(2, 4),), (-torch.ones(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return torch.where(x.sum() > 0, x * 2, -x)

    def build():
        return Net(), [(torch.ones(2, 4),), (-torch.ones(2, 4),)]
    ```

    ## Fix

    Unsafe: a branch whose sides are elementwise becomes `torch.where`. Both sides then run, so a NaN on the unused side
    reaches the gradients.
    """

    code = "ML508"
    name = "branch-frozen"
    targets = ("trace",)
    fact = TensorUse

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor, use = fact.tensor, fact.use
        if not varies_with_input(tensor):
            return None
        if use is Use.BRANCH and not is_check(fact.where) and not changes_nothing(fact.where):
            what, where = "the branch", whole_test(fact.where)
        elif use is Use.RANGE or (use in (Use.ITERATE, Use.LENGTH) and tensor.ragged and tensor.kind is Kind.TENSOR):
            what, where = "the count", fact.where
            if use is Use.LENGTH and isinstance(fact.where.statement(), (ast.If, ast.Assert)):
                return None  # The test that uses it is judged instead.
        elif use in (Use.KEY, Use.EXTREME):
            what, where = "the choice", fact.where
        else:
            return None
        message = f"jit.trace keeps {what} that the example input gives here, for every input."
        advice = "use tensor operations such as `torch.where`, or script this part"
        return Report(message, where, [why_traced(tensor)], advice, silent=True)

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if fact.use is not Use.BRANCH or fact.tensor.kind is not Kind.TENSOR:
            return None
        return first_fix(whole_test(fact.where), editor, branches.select_with_where)
