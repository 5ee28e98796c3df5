from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx import buffers


class ConstantReplaced(Rule[buffers.ConstantReplaced]):
    """`forward` assigns a traced value to a tensor attribute that the graph reads.

    ## Why

    The graph refers to a buffer or a tensor attribute by its name, and takes it from the model once tracing is over. By
    then `self.mean = self.mean.to(x.device)` has put a Proxy there. Nothing raises: the graph returns a Proxy instead
    of a tensor, and so does the original model.

    ## Example

    ```python
    import torch
    from torch import nn

    class Centre(nn.Module):
        def __init__(self):
            super().__init__()
            self.mean = torch.ones(4)

        def forward(self, x):
            self.mean = self.mean.type_as(x)  # breaks: fx
            return x - self.mean

    def build():
        return Centre(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Centre(nn.Module):
        def __init__(self):
            super().__init__()
            self.mean = torch.ones(4)

        def forward(self, x):
            return x - self.mean.type_as(x)

    def build():
        return Centre(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe, as the last resort: a child layer that holds the line becomes a leaf, through a small mixin. Other code may
    rely on the attribute having moved, so the assignment is left to you.
    """

    code = "ML427"
    name = "constant-replaced"
    targets = ("fx",)
    fact = buffers.ConstantReplaced
    is_local = True

    def check(self, fact: buffers.ConstantReplaced, run: Run) -> Report | None:
        message = f"FX's graph returns a Proxy, not a tensor: it reads `{fact.name}`, and this leaves a Proxy there."
        advice = "keep the result in a local variable"
        return Report(message, causes=[(fact.read, "the graph reads it here")], advice=advice, silent=True)
