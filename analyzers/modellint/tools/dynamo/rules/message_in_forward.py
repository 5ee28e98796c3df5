from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.dynamo import mode
from modellint.tools.tracing.fixes import branches


class MessageInForward(Rule[mode.SideEffect]):
    """`print`, a logger, a warning or a clock in `forward`.

    ## Why

    With `fullgraph=True`, `torch.compile` cannot leave the graph to write a message:
    `Unsupported: logging.Logger method not supported for non-export cases`, or
    `Unsupported: Failed to trace builtin operator` for `print`. `warnings.warn` and `time.time` give
    `Unsupported: Attempted to call function marked as skipped`.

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
    fact = mode.SideEffect

    def check(self, fact: mode.SideEffect, run: Run) -> Report | None:
        is_logger = fact.function.startswith("logging.")
        what = "a logger" if is_logger else f"`{fact.function.removeprefix('builtins.')}`"
        advice = "move it out of `forward`, or put it under `if not torch.compiler.is_compiling():`"
        return Report(f"torch.compile stops here: {what} cannot be part of a full graph.", advice=advice)

    def fix(self, fact: mode.SideEffect, run: Run, editor: Editor) -> Fix | None:
        is_message = not fact.function.startswith("time.")
        return first_fix(fact.where, editor, branches.skip_while_compiling) if is_message else None
