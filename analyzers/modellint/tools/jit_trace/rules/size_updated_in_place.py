import ast

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import first_fix, operand
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.jit_trace.sizes import SizeUpdated

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%"}


class SizeUpdatedInPlace(Rule[SizeUpdated]):
    """`size += 1` on a size that has a second name.

    ## Why

    While `torch.jit.trace` runs, `x.shape[-1]` is a tensor and no `int`. So `+=` and `*=` change it in place, and every
    other name for it sees the new value: a copy in another variable, or the caller's argument. The model then computes
    something else than it does outside the tracer. The graph is wrong, or a later line fails on its sizes.

    ## Example

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    def padded(length):
        length += 2  # breaks: trace
        return length

    class Net(nn.Module):
        def forward(self, x):
            length = x.shape[-1]
            return F.pad(x, (0, padded(length) - length))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    def padded(length):
        length = length + 2
        return length

    class Net(nn.Module):
        def forward(self, x):
            length = x.shape[-1]
            return F.pad(x, (0, padded(length) - length))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: `length += 2` becomes `length = length + 2`.
    """

    code = "ML515"
    name = "size-updated-in-place"
    targets = ("trace",)
    fact = SizeUpdated

    def check(self, fact: SizeUpdated, run: Run) -> Report | None:
        message = "jit.trace computes with a wrong size: to it a size is a tensor, which this changes under every name."
        causes = [(fact.used, "the old value is needed here")]
        return Report(message, causes=causes, advice="write it as `size = size + ...`", silent=True)

    def fix(self, fact: SizeUpdated, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, _assign)


def _assign(where: Where, editor: Editor) -> Fix:
    match where.node:
        case ast.AugAssign(target=ast.Name(id=name), op=operator, value=value) if type(operator) in _SIGNS:
            editor.replace(where, f"{name} = {name} {_SIGNS[type(operator)]} {operand(where, value)}")
            return editor.safe(f"Assign a new value to `{name}`")
    raise NoFix
