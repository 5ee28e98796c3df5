from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.jit_trace import mode
from modellint.tools.tracing.fixes import operations


class ValueFrozen(Rule[mode.FrozenValue]):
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
    fact = mode.FrozenValue

    def check(self, fact: mode.FrozenValue, run: Run) -> Report | None:
        message = "jit.trace keeps the example's value here, and uses it for every input."
        return Report(message, causes=[(fact.used, "used here")], advice="keep it a tensor", silent=True)

    def fix(self, fact: mode.FrozenValue, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, operations.keep_tensor)
