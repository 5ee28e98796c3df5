from modellint.lint.rule import Report, Rule, Run
from modellint.tools.jit_trace import facts


class TensorUnderTwoNames(Rule[facts.TensorShared]):
    """One layer registers the same tensor under two names.

    ## Why

    `jit.trace` raises `ValueError: TracedModules don't support parameter sharing between modules` when two parameters
    or buffers of one layer are the same tensor. Two layers may share one, as tied embeddings do. Two buffers that are
    made from one tensor are seldom meant to be one: an update of either changes both.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            zeros = torch.zeros(4)
            self.register_buffer("low", zeros)
            self.register_buffer("high", zeros)  # breaks: trace

        def forward(self, x):
            return x.clamp(self.low, self.high)

    def scenario():
        torch.jit.trace(Net(), torch.ones(2, 4))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            zeros = torch.zeros(4)
            self.register_buffer("low", zeros)
            self.register_buffer("high", zeros.clone())

        def forward(self, x):
            return x.clamp(self.low, self.high)

    def scenario():
        torch.jit.trace(Net(), torch.ones(2, 4))
    ```
    """

    code = "ML441"
    name = "tensor-under-two-names"
    targets = ("trace",)
    fact = facts.TensorShared

    def check(self, fact: facts.TensorShared, run: Run) -> Report | None:
        message = "jit.trace raises: `{}` and `{}` are one tensor, in one layer.".format(*fact.names)
        causes = [(fact.first, "its first name")] if fact.first else []
        return Report(message, causes=causes, advice="give each its own, with `clone()`, or keep only one name")
