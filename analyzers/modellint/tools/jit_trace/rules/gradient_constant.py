from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.jit_trace import mode
from modellint.tools.tracing.fixes import submodules


class GradientConstant(Rule[mode.GradientConstant]):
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
    fact = mode.GradientConstant

    def check(self, fact: mode.GradientConstant, run: Run) -> Report | None:
        message = f"jit.trace stops where `{fact.name}` is used: it requires grad, but is not a parameter."
        return Report(
            message,
            causes=[(fact.read, "used here")],
            advice="wrap the whole value in `nn.Parameter`, or `detach()` it",
        )

    def fix(self, fact: mode.GradientConstant, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, submodules.parameter_outermost)
