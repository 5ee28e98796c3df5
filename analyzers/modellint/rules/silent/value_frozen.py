from modellint.modes import capture
from modellint.rules.rule import Report, Rule, Run


class ValueFrozen(Rule[capture.FrozenValue]):
    """A value taken out of a tensor goes back into the computation.

    ## Why

    `jit.trace` and the legacy ONNX exporter follow tensors only. What `.item()`, `.tolist()`, `.numpy()`, `int` or
    `float` gives is a constant of the example input. There is only
    `TracerWarning: Converting a tensor to a Python number might cause the trace to be incorrect`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x / x.abs().max().item()  # breaks: trace

    def build():
        return Net(), [(torch.ones(2, 4),), (torch.full((2, 4), 3.0),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x / x.abs().max()

    def build():
        return Net(), [(torch.ones(2, 4),), (torch.full((2, 4), 3.0),)]
    ```

    ## Fix

    None: the right change depends on what the code is for.
    """

    code = "ML506"
    name = "value-frozen"
    targets = ("trace",)
    fact = capture.FrozenValue

    def check(self, fact: capture.FrozenValue, run: Run) -> Report | None:
        message = "jit.trace keeps the example's value here, and uses it for every input."
        return Report(message, causes=[(fact.used, "used here")], advice="keep it a tensor", silent=True)
