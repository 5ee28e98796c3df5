from modellint.tools.export import facts
from modellint.tools.tracing.refusals import RefusalRule


class BadDynamicShapes(RefusalRule):
    """`dynamic_shapes` does not match the inputs, or a `Dim` is not valid.

    ## Why

    As a dict it needs exactly the parameters of `forward` that get an example, and as a tuple one entry for each. An
    entry has the structure of its input, and for a tensor it is None, a dict by axis, or a tuple with all axes.
    Otherwise export raises `UserError: When dynamic_shapes is specified as a dict, its top-level keys must be the arg
    names`, or `Detected mismatch between the structure of inputs and dynamic_shapes`. A string names an axis only for
    the ONNX exporter. A `Dim` needs an identifier as its name, a `max` above its `min`, and one range for each name.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),), dynamic_shapes={"input": {0: Dim("batch")}})  # breaks: export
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

    - Unsafe: one wrong key is renamed, and missing ones are added as None.
    - Safe: a string becomes a `Dim` of that name.
    """

    code = "ML861"
    name = "bad-dynamic-shapes"
    targets = ("export",)
    fact = facts.BadShapes
