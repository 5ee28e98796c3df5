import ast

from modellint.findings import Fix
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor
from modellint.lint.rule import Run
from modellint.shapes import Fault
from modellint.tools.eager.facts import Misfit
from modellint.tools.eager.rules.base import MisfitRule


class ViewNotContiguous(MisfitRule):
    """A `view` of a tensor whose memory is not laid out for it.

    ## Why

    `transpose`, `permute`, `expand` and slicing change how a tensor is read without moving its elements. `view` cannot
    merge axes that no longer lie next to each other in memory. `reshape` copies when it has to.

    torch raises `RuntimeError: view size is not compatible with input tensor's size and stride`.

    ## Example

    ```python
    import torch
    from torch import nn

    class MergeHeads(nn.Module):
        def forward(self, x):
            batch, heads, length, width = x.shape
            return x.transpose(1, 2).view(batch, length, heads * width)  # breaks: eager

    def scenario():
        MergeHeads()(torch.randn(2, 3, 5, 4))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class MergeHeads(nn.Module):
        def forward(self, x):
            batch, heads, length, width = x.shape
            return x.transpose(1, 2).reshape(batch, length, heads * width)

    def scenario():
        MergeHeads()(torch.randn(2, 3, 5, 4))
    ```

    ## Fix

    Safe: `view` becomes `reshape`.
    """

    code = "ML004"
    name = "view-not-contiguous"
    fault = Fault.STRIDES
    advice = "use `reshape`, or call `contiguous()` first"

    def fix(self, fact: Misfit, run: Run, editor: Editor) -> Fix | None:
        call = fact.where.node
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute) or call.keywords:
            return None
        name, end = call.func.attr, span(call.func)[1]
        if name not in ("view", "view_as"):
            return None
        editor.replace(fact.where.at(spanning(end - len(name), end)), name.replace("view", "reshape"))
        return editor.safe("Use `reshape`, which gives the same view wherever `view` works")
