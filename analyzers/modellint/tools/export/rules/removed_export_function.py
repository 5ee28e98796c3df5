from modellint.tools.export import facts
from modellint.tools.tracing.refusals import RefusalRule


class RemovedExportFunction(RefusalRule):
    """The function is no longer part of torch.

    ## Why

    `torch.export.export_for_training` and `torch._export.capture_pre_autograd_graph` raise `AttributeError` in torch
    2.14. They are reported from torch 2.11 and 2.6 on; those two versions are not rerun. `torch.export.export` gives
    the same graph.

    The error is `AttributeError: module 'torch.export' has no attribute 'export_for_training'`.

    `torch.ao.quantization.quantize_pt2e` is gone from 2.14 too. Its functions are in torchao.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.export.export_for_training(Net(), (torch.randn(2, 4),))  # breaks: export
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

    Unsafe: the call becomes `torch.export.export`, which in old versions of torch gives another graph.
    """

    code = "ML864"
    name = "removed-export-function"
    targets = ("export",)
    fact = facts.RemovedFunction
