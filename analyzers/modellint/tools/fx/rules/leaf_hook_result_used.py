from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.facts import HookResultUsed


class LeafHookResultUsed(Rule[HookResultUsed]):
    """`forward` reads what a hook on a `torch.nn` layer stored.

    ## Why

    FX records a call of a `torch.nn` layer without running it, so its hooks do not fire while tracing. `forward` then
    finds nothing stored, and fails with an error such as `KeyError: 'hidden'`, or the graph keeps a value from an
    earlier call.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.taps = {}
            self.fc.register_forward_hook(self.keep)  # breaks: fx

        def forward(self, x):
            return self.fc(x).relu() + self.taps["hidden"]

        def keep(self, layer, args, output):
            self.taps["hidden"] = output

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
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            hidden = self.fc(x)
            return hidden.relu() + hidden

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    None: the right change depends on what the code is for.
    """

    code = "ML419"
    name = "leaf-hook-result-used"
    targets = ("fx",)
    fact = HookResultUsed

    def check(self, fact: HookResultUsed, run: Run) -> Report | None:
        message = "FX does not run this hook while it traces, so `forward` does not get what the hook stores."
        return Report(message, advice="call the layer in `forward`, and use its output there")
