from modellint.tools.tracing.refusals import RefusalRule
from modellint.tools.tracing.results import NotSaveable


class UnsaveableTorchscript(RefusalRule):
    """`torch.jit.save` gets a plain module, or one that calls Python.

    ## Why

    `torch.jit.save` calls the module's `save`, which only TorchScript has: `AttributeError: 'Net' object has no
    attribute 'save'`. A function that is marked with `torch.jit.ignore` stays Python, so a scripted module that calls
    one runs but cannot be saved: `RuntimeError: Could not export Python function call`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.jit.save(Net(), "net.pt")  # breaks: script trace
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.jit.save(torch.jit.trace(Net(), torch.ones(2, 4)), "net.pt")
    ```
    """

    code = "ML867"
    name = "unsaveable-torchscript"
    targets = ("script", "trace")
    fact = NotSaveable
