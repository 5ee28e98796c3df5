from modellint.tools.export import facts
from modellint.tools.tracing.refusals import RefusalRule


class BadExportArguments(RefusalRule):
    """Export gets no module, or no call of its `forward`.

    ## Why

    `torch.export.export` needs an `nn.Module` that is not TorchScript: `ValueError: Expected mod to be an instance of
    torch.nn.Module`, or `Exporting a ScriptModule is not supported`. The default ONNX exporter rejects TorchScript too.
    The examples must be a tuple, even for one input: `UserError: Expecting args to be a tuple of example positional
    inputs`. They must fit the signature of `forward`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.export.export(Net(), torch.randn(2, 4))  # breaks: export
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),))
    ```

    ## Fix

    Safe: a tensor or a list becomes a tuple.
    """

    code = "ML862"
    name = "bad-export-arguments"
    targets = ("export",)
    fact = facts.BadArguments
