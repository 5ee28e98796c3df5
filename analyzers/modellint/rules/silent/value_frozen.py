from modellint.findings import Fix
from modellint.modes import capture
from modellint.rules.editor import Editor
from modellint.rules.rewrites import operations
from modellint.rules.rewrites.common import first_fix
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

    Unsafe: `.item()` or `float()` becomes `.detach()`, when the number goes only into arithmetic. That arithmetic then
    has the tensor's precision.
    """

    code = "ML506"
    name = "value-frozen"
    targets = ("trace",)
    fact = capture.FrozenValue

    def check(self, fact: capture.FrozenValue, run: Run) -> Report | None:
        message = "jit.trace keeps the example's value here, and uses it for every input."
        return Report(message, causes=[(fact.used, "used here")], advice="keep it a tensor", silent=True)

    def fix(self, fact: capture.FrozenValue, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, operations.keep_tensor)
