from modellint.tools.export import facts
from modellint.tools.tracing.refusals import RefusalRule


class ProgramUsedAsModel(RefusalRule):
    """An exported program is used as if it were the model.

    ## Why

    An `ExportedProgram` is no module. Calling it raises `RuntimeError: Unable to call ExportedProgram directly`, and it
    has no `eval`, `to` or `save`. Its `.module()` can be called, but its mode is part of the graph:
    `NotImplementedError: Calling eval() is not supported yet`. `torch.export.save` takes the program, not that module.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        program = torch.export.export(Net(), (torch.randn(2, 4),))
        program(torch.randn(2, 4))  # breaks: export
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        program = torch.export.export(Net(), (torch.randn(2, 4),))
        program.module()(torch.randn(2, 4))
    ```

    ## Fix

    - Safe: the call goes through `.module()`, and `torch.export.save` gets the program.
    - Unsafe: `eval()` on the module is left out.
    """

    code = "ML865"
    name = "program-used-as-model"
    targets = ("export",)
    fact = facts.ProgramMisused
