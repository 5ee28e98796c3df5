from modellint.tools.export import facts
from modellint.tools.tracing.refusals import RefusalRule


class ExportedForOtherInputs(RefusalRule):
    """An exported module is called with inputs that it was not exported for.

    ## Why

    Every size that is not declared dynamic is fixed, and so is every input that is no tensor: `AssertionError: Guard
    failed: x.size()[0] == 2`. The module also takes its inputs just as the example gave them, by position or by
    keyword: `ValueError: Ran into a kwarg keyword mismatch`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        program = torch.export.export(Net(), (torch.randn(2, 4),))
        program.module()(torch.randn(3, 4))  # breaks: export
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
        program = torch.export.export(Net(), (torch.randn(2, 4),), dynamic_shapes={"x": {0: Dim("batch")}})
        program.module()(torch.randn(3, 4))
    ```
    """

    code = "ML866"
    name = "exported-for-other-inputs"
    targets = ("export",)
    fact = facts.OtherInputs
