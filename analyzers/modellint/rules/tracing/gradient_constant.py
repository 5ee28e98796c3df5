from modellint.findings import Fix
from modellint.modes import capture
from modellint.rules.editor import Editor
from modellint.rules.rewrites import submodules
from modellint.rules.rewrites.common import first_fix
from modellint.rules.rule import Report, Rule, Run


class GradientConstant(Rule[capture.GradientConstant]):
    """A tensor attribute that requires grad but is no parameter.

    ## Why

    `nn.Parameter(...) * 0.1` is a plain tensor, so it is not trained or saved, and `jit.trace` takes it for a constant:
    `RuntimeError: Cannot insert a Tensor that requires grad as a constant`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = nn.Parameter(torch.ones(4)) * 0.1  # breaks: trace

        def forward(self, x):
            return x * self.gain

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = nn.Parameter(torch.ones(4) * 0.1)

        def forward(self, x):
            return x * self.gain

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: the scaling moves inside `nn.Parameter`. Outputs stay the same, but the value is then trained, and adds a
    checkpoint key.
    """

    code = "ML418"
    name = "gradient-constant"
    targets = ("trace",)
    fact = capture.GradientConstant

    def check(self, fact: capture.GradientConstant, run: Run) -> Report | None:
        message = f"jit.trace stops where `{fact.name}` is used: it requires grad, but is not a parameter."
        return Report(
            message,
            causes=[(fact.read, "used here")],
            advice="wrap the whole value in `nn.Parameter`, or `detach()` it",
        )

    def fix(self, fact: capture.GradientConstant, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, submodules.parameter_outermost)
