from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export.facts import ConstantWritten
from modellint.tools.onnx.facts import OnnxOptions


class OnnxConstantWritten(Rule[ConstantWritten]):
    """`forward` changes a tensor that is a plain attribute, such as a cache.

    ## Why

    Export takes such a tensor for a constant. It captures the write, but the ONNX exporter's next step, which removes
    in-place operations from the graph, raises: `Failed to decompose the FX graph for ONNX compatibility`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.past = torch.zeros(8, 4)

        def forward(self, x):
            self.past[:2] = x  # breaks: export onnx
            return x @ self.past.T

    def scenario():
        torch.onnx.export(Net(), (torch.randn(2, 4),))
    ```

    ## Use instead

    A buffer exports. A file keeps no state between calls, though: for that, make the cache an input and an output.

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("past", torch.zeros(8, 4), persistent=False)

        def forward(self, x):
            self.past[:2] = x
            return x @ self.past.T

    def scenario():
        torch.onnx.export(Net(), (torch.randn(2, 4),))
    ```
    """

    code = "ML473"
    name = "onnx-constant-written"
    targets = ("export", "onnx")
    fact = ConstantWritten

    def check(self, fact: ConstantWritten, run: Run) -> Report | None:
        if run.conversion is None or not isinstance(run.conversion.options, OnnxOptions):
            return None
        message = f"The ONNX exporter raises: this changes `{fact.name}`, which is no buffer, and so a constant to it."
        advice = "use `register_buffer`, or pass the tensor in and return it"
        return Report(message, causes=[(fact.made, "made here") if fact.made else None], advice=advice)
