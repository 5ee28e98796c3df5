from modellint.findings import Fix
from modellint.modes import capture
from modellint.rules.editor import Editor
from modellint.rules.rewrites import branches
from modellint.rules.rewrites.common import first_fix
from modellint.rules.rule import Report, Rule, Run


class MessageInForward(Rule[capture.SideEffect]):
    """`print` or a logger in `forward`.

    ## Why

    With `fullgraph=True`, `torch.compile` cannot leave the graph to write a message:
    `Unsupported: logging.Logger method not supported for non-export cases`, or
    `Unsupported: Failed to trace builtin operator` for `print`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            print("doubling")  # breaks: compile
            return x * 2

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if not torch.compiler.is_compiling():
                print("doubling")
            return x * 2

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: the statement goes under `if not torch.compiler.is_compiling():`.
    """

    code = "ML417"
    name = "message-in-forward"
    targets = ("compile",)
    fact = capture.SideEffect

    def check(self, fact: capture.SideEffect, run: Run) -> Report | None:
        what = "`print`" if fact.function == "builtins.print" else "a logger"
        advice = "move it out of `forward`, or put it under `if not torch.compiler.is_compiling():`"
        return Report(f"torch.compile stops here: {what} cannot be part of a full graph.", advice=advice)

    def fix(self, fact: capture.SideEffect, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, branches.skip_while_compiling)
