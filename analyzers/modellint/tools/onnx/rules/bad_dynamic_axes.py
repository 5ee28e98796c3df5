from modellint.tools.onnx import facts
from modellint.tools.tracing.refusals import RefusalRule


class BadDynamicAxes(RefusalRule):
    """`dynamic_axes` does not fit the inputs.

    ## Why

    The default exporter turns `dynamic_axes` into `dynamic_shapes`. For that, its keys and `input_names` together must
    name each example input once, constants and `None` included. A key that is in `output_names` is left out. Otherwise
    it raises: `Failed to convert 'dynamic_axes' to 'dynamic_shapes'`. The legacy exporter took such calls.

    The default exporter also raises on an axis that the input does not have, and both do on a tuple of axes.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        axes = {"x": {0: "batch"}, "y": {0: "batch"}}
        torch.onnx.export(Net(), (torch.randn(2, 4),), input_names=["x"], dynamic_axes=axes)  # breaks: export onnx
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        axes = {"x": {0: "batch"}, "y": {0: "batch"}}
        torch.onnx.export(Net(), (torch.randn(2, 4),), input_names=["x"], output_names=["y"], dynamic_axes=axes)
    ```
    """

    code = "ML881"
    name = "bad-dynamic-axes"
    targets = ("trace", "export", "onnx")
    fact = facts.BadAxes
