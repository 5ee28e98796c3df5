from modellint.shapes import Fault
from modellint.tools.eager.rules.base import MisfitRule


class BadReshape(MisfitRule):
    """A new shape that does not hold the tensor's elements.

    ## Why

    `view`, `reshape`, `unflatten` and their kin keep the number of elements. A shape that is written as numbers stops
    fitting when an input size or an earlier layer changes.

    torch raises `RuntimeError: shape '[-1, 400]' is invalid for input of size 25088`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = nn.Conv2d(3, 16, 5)

        def forward(self, x):
            return self.conv(x).view(-1, 16 * 5 * 5)  # breaks: eager

    def scenario():
        Net()(torch.randn(2, 3, 32, 32))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = nn.Conv2d(3, 16, 5)

        def forward(self, x):
            return self.conv(x).flatten(1)

    def scenario():
        Net()(torch.randn(2, 3, 32, 32))
    ```
    """

    code = "ML003"
    name = "bad-reshape"
    fault = Fault.RESHAPE
    advice = "work the new shape out from the tensor's own, or use `flatten`"
