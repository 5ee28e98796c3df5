from modellint.tools.export import facts
from modellint.tools.tracing.refusals import RefusalRule


class ExampleDoesNotFitDim(RefusalRule):
    """An example input does not fit its `Dim`.

    ## Why

    torch fixes every size of 0 or 1, so a dynamic axis needs an example of 2 or more, whatever its `min`: `Constraints
    violated: You marked batch as dynamic but your code specialized it to be a constant (1)`. The program still takes a
    size of 1 afterwards. The example must also lie in the range, have the form of a derived `Dim`, and agree with every
    other axis of the same name.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.export.export(Net(), (torch.randn(1, 4),), dynamic_shapes={"x": {0: Dim("batch")}})  # breaks: export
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
        torch.export.export(Net(), (torch.randn(2, 4),), dynamic_shapes={"x": {0: Dim("batch")}})
    ```

    ## Fix

    Unsafe: a literal size of 1 in the example becomes 2.
    """

    code = "ML860"
    name = "example-does-not-fit-dim"
    targets = ("export",)
    fact = facts.BadExample
