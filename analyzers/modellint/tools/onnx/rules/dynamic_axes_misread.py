from modellint.tools.onnx import facts
from modellint.tools.tracing.refusals import RefusalRule


class DynamicAxesMisread(RefusalRule):
    """An entry of `dynamic_axes` does not reach the input that it names.

    ## Why

    The default exporter does not match the keys with `input_names`. It gives the first entry to the first input, and so
    on, and it ignores a negative axis. So the wrong input becomes dynamic, unless that makes the export raise.

    The legacy exporter does go by name, and only warns of a key that names nothing. That input stays static.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, table, x):
            return x @ table

    def scenario():
        inputs, names = (torch.randn(4, 5), torch.randn(2, 4)), ["table", "x"]
        program = torch.onnx.export(Net(), inputs, input_names=names, dynamic_axes={"x": [0]})  # breaks: export onnx
        program(torch.randn(4, 5), torch.randn(3, 4))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, table, x):
            return x @ table

    def scenario():
        inputs, names = (torch.randn(4, 5), torch.randn(2, 4)), ["table", "x"]
        program = torch.onnx.export(Net(), inputs, input_names=names, dynamic_axes={"table": {}, "x": [0]})
        program(torch.randn(4, 5), torch.randn(3, 4))
    ```

    ## Fix

    Unsafe: a literal `dynamic_axes` gets an entry for each input, in order, or the one stray key is renamed.
    """

    code = "ML532"
    name = "dynamic-axes-misread"
    targets = ("trace", "export", "onnx")
    fact = facts.AxesMisread
    silent = True
