from modellint.lint.rule import Report, Rule, Run
from modellint.tools.eager.facts import Unfilled


class UninitialisedParameter(Rule[Unfilled]):
    """A parameter is allocated, never given values, and used.

    ## Why

    `torch.Tensor(n)` and `torch.empty(n)` give whatever the memory held: zeros in one run, 1e30 or NaN in the next.
    Nothing raises, and no seed makes two runs agree. No conversion is to blame, since each keeps those same values.

    It is reported only where code in sight builds the model and calls it, all of that was followed, and nothing that
    ran names the parameter, goes through the parameters or loads a checkpoint. A class alone is not reported.

    ## Example

    ```python
    import torch
    from torch import nn

    class Scale(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.weight = nn.Parameter(torch.empty(width))  # breaks: eager

        def forward(self, x):
            return x * self.weight

    def scenario():
        torch.use_deterministic_algorithms(True)  # New memory is then filled with NaN.
        assert Scale(4)(torch.ones(2, 4)).isfinite().all()
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Scale(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.weight = nn.Parameter(torch.empty(width))
            nn.init.ones_(self.weight)

        def forward(self, x):
            return x * self.weight

    def scenario():
        torch.use_deterministic_algorithms(True)
        assert Scale(4)(torch.ones(2, 4)).isfinite().all()
    ```
    """

    code = "ML010"
    name = "uninitialised-parameter"
    targets = ("eager",)
    fact = Unfilled

    def check(self, fact: Unfilled, run: Run) -> Report | None:
        message = f"The model computes with leftover memory: nothing gives `{fact.name}` values before it is used."
        advice = "fill it with a function of `nn.init`, or load a checkpoint"
        return Report(message, causes=[(fact.read, "used here")], advice=advice, silent=True, possible=True)
