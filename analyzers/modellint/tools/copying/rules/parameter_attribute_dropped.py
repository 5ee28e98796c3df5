from modellint.lint.rule import Report, Rule, Run
from modellint.tools.copying.dropped import AttributeDropped


class ParameterAttributeDropped(Rule[AttributeDropped]):
    """`forward` reads an attribute that was set on a parameter, which a deep copy does not have.

    ## Why

    `copy.deepcopy` makes each `nn.Parameter` anew from its data. The copying works, and the copy's first call raises:
    `AttributeError: 'Parameter' object has no attribute 'gain'`. Pickling keeps such attributes.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(4))
            self.weight.gain = 2.0

        def forward(self, x):
            return x * self.weight * self.weight.gain  # breaks: deepcopy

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
            self.weight = nn.Parameter(torch.ones(4))
            self.gain = 2.0

        def forward(self, x):
            return x * self.weight * self.gain

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```
    """

    code = "ML324"
    name = "parameter-attribute-dropped"
    targets = ("deepcopy",)
    fact = AttributeDropped

    def check(self, fact: AttributeDropped, run: Run) -> Report | None:
        message = f"A deep copy raises AttributeError here: its parameters lose `{fact.name}`."
        return Report(message, advice="keep the value on the module, rather than on its parameter")
