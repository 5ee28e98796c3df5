from modellint.tools.onnx import facts
from modellint.tools.tracing.refusals import RefusalRule


class RejectedOnnxArgument(RefusalRule):
    """This version of the ONNX exporter does not take the call.

    ## Why

    | Call | Raises |
    |---|---|
    | `example_outputs=`, `enable_onnx_checker=`, `fallback=` or any other unknown keyword | `TypeError` |
    | More than three arguments by position | `TypeError` |
    | `dynamic_shapes` with `dynamo=False` | `ValueError` |
    | A list of example inputs, with the default exporter | `TorchExportError` |
    | `torch.onnx.dynamo_export` | `AttributeError` |

    These are measured on torch 2.14. They are reported from torch 2.11 on, and the last from 2.9 on; those two versions
    are not rerun.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.onnx.export(Net(), (torch.randn(2, 4),), "net.onnx", example_outputs=None)  # breaks: export onnx
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.onnx.export(Net(), (torch.randn(2, 4),), "net.onnx")
    ```

    ## Fix

    Unsafe: a keyword that was removed is left out. Safe: a list of inputs becomes a tuple.
    """

    code = "ML880"
    name = "rejected-onnx-argument"
    targets = ("trace", "export", "onnx")
    fact = facts.RejectedArgument
