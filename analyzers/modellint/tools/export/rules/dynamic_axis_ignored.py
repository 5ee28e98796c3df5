from modellint.tools.export import facts
from modellint.tools.tracing.refusals import RefusalRule


class DynamicAxisIgnored(RefusalRule):
    """An axis that is declared with a hint stays static.

    ## Why

    `Dim.AUTO` lets export fix a size, and it always fixes one whose example is 0 or 1. `Dim.AUTO` and `Dim.DYNAMIC` are
    also ignored on a negative axis, and on one that the tensor does not have. Nothing raises until the program gets
    another size: `Guard failed: x.size()[0] == 1`.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        x = torch.randn(1, 4)
        program = torch.export.export(Net(), (x,), dynamic_shapes={"x": {0: Dim.AUTO}})  # breaks: export
        program.module()(torch.randn(3, 4))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        x = torch.randn(2, 4)
        program = torch.export.export(Net(), (x,), dynamic_shapes={"x": {0: Dim.AUTO}})
        program.module()(torch.randn(3, 4))
    ```

    ## Fix

    Unsafe: a literal size of 1 in the example becomes 2.
    """

    code = "ML520"
    name = "dynamic-axis-ignored"
    targets = ("export",)
    fact = facts.AxisIgnored
    silent = True
