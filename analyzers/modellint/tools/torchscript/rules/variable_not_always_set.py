from typing import ClassVar

from modellint.tools.torchscript.rules.base import Reasons, ScriptRule


class VariableNotAlwaysSet(ScriptRule):
    """A variable that only one branch, or only a loop, sets.

    ## Why

    TorchScript needs a variable to be set on every path that leads to its use: `RuntimeError: y is not defined in the
    false branch`. An `if` and `elif` chain therefore needs an `else`, which may raise. A variable that is first set in
    a loop does not exist after it, unless the loop is over modules.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x, how: str = "mean"):
            if how == "mean":
                pooled = x.mean(1)
            elif how == "sum":
                pooled = x.sum(1)
            return pooled  # breaks: script

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x, how: str = "mean"):
            if how == "mean":
                pooled = x.mean(1)
            elif how == "sum":
                pooled = x.sum(1)
            else:
                raise ValueError(how)
            return pooled

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    None, except that a branch which a bool attribute switches off is kept from being compiled, by declaring it `Final`.
    """

    code = "ML614"
    name = "variable-not-always-set"
    reasons: ClassVar[Reasons] = {
        "unset-in-branch": (
            "`{name}` is not set on every path.",
            "set it before the `if`, or add an `else` that raises",
        ),
        "unset-after-loop": ("`{name}` is set only inside a loop.", "set it before the loop"),
    }
