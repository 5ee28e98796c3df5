from modellint.tools.export import facts
from modellint.tools.tracing.refusals import RefusalRule


class UnexportableInput(RefusalRule):
    """An example input is something that export cannot take apart.

    ## Why

    Inputs must be tensors, numbers, strings or None, in tuples, lists, dicts, named tuples and registered classes. A
    dataclass, a subclass of `dict`, a namespace, a function, a dtype or a numpy array gives `ValueError: Unsupported
    input type`.

    ## Example

    ```python
    from dataclasses import dataclass

    import torch
    from torch import nn

    @dataclass
    class Batch:
        pixels: torch.Tensor

    class Net(nn.Module):
        def forward(self, batch):
            return batch.pixels * 2

    def scenario():
        torch.export.export(Net(), (Batch(torch.randn(2, 4)),))  # breaks: export
    ```

    ## Use instead

    ```python
    from dataclasses import dataclass

    import torch
    from torch import nn

    @dataclass
    class Batch:
        pixels: torch.Tensor

    class Net(nn.Module):
        def forward(self, batch):
            return batch.pixels * 2

    def scenario():
        torch.export.register_dataclass(Batch)
        torch.export.export(Net(), (Batch(torch.randn(2, 4)),))
    ```
    """

    code = "ML863"
    name = "unexportable-input"
    targets = ("export",)
    fact = facts.BadInput
