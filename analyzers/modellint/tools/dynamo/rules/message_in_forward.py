from modellint.lint.rule import Rule
from modellint.tools.dynamo.facts import Break


class MessageInForward(Rule[Break]):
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
