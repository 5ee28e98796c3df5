from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Kind, Use
from modellint.tools.tracing.fixes import hiding, operations
from modellint.tools.tracing.traced_values import is_root_argument, why_traced


class LenOfTraced(Rule[TensorUse]):
    """`len()` of a traced value.

    ## Why

    Python requires `len` to return an `int`, and FX has only a Proxy:
    `RuntimeError: 'len' is not supported in symbolic tracing by default`.
    `torch.export` fails too when the length depends on tensor values, as after a mask selection.

    ## Example

    ```python
    import torch
    from torch import nn

    class Mean(nn.Module):
        def forward(self, rows):
            return rows.sum(0) / len(rows)  # breaks: fx

    def build():
        return Mean(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Mean(nn.Module):
        def forward(self, rows):
            return rows.sum(0) / rows.size(0)

    def build():
        return Mean(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: `len(x)` becomes `x.size(0)`, and `len(x.shape)` becomes `x.ndim`. Where the argument may be no tensor, the
    file gets `torch.fx.wrap("len")`.
    """

    code = "ML404"
    name = "len-of-traced"
    targets = ("fx", "export")
    fact = TensorUse

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor = fact.tensor
        if fact.use is not Use.LENGTH:
            return None
        if run.target == "fx":
            message = "FX stops here: `len()` must return an int, and its argument is traced."
        elif tensor.ragged and tensor.kind is Kind.TENSOR:
            message = "torch.export stops here: this length depends on tensor values."
        else:
            return None
        advice = 'use `x.size(0)` or `x.dim()`, or call `torch.fx.wrap("len")` in this file'
        return Report(message, causes=[why_traced(tensor)], advice=advice, root_only=is_root_argument(tensor))

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        hide = [hiding.wrap_builtin, hiding.hide_expression] if run.target == "fx" else []
        return first_fix(fact.where, editor, partial(operations.size_for_len, tensor=fact.tensor), *hide)
