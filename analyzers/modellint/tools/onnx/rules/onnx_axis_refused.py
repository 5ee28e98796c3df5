from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export.wording import how_fixed
from modellint.tools.onnx import facts


class OnnxAxisRefused(Rule[facts.AxisRefused]):
    """The code fixes a size that is declared dynamic for ONNX, under both captures.

    ## Why

    A name in `dynamic_axes` or `dynamic_shapes` stands for `Dim.DYNAMIC`, which must not be fixed. The default exporter
    tries non-strict export, then strict export, and then raises: `Found the following conflicts between user-specified
    ranges and inferred ranges`.

    Strict export keeps the symbol in `len(x)`, `int(n)` and `math.sqrt(n)`, so those are not reported. It does not in
    `range(n)`, a loop over rows, or an operand of a fixed size.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return torch.stack([x[i] * 2 for i in range(x.shape[0])])  # breaks: export onnx

    def scenario():
        torch.onnx.export(Net(), (torch.randn(2, 4),), input_names=["x"], dynamic_axes={"x": {0: "batch"}})
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.onnx.export(Net(), (torch.randn(2, 4),), input_names=["x"], dynamic_axes={"x": {0: "batch"}})
    ```
    """

    code = "ML472"
    name = "onnx-axis-refused"
    targets = ("export", "onnx")
    fact = facts.AxisRefused

    def check(self, fact: facts.AxisRefused, run: Run) -> Report | None:
        what, advice = how_fixed(fact.guard)
        message = f"The ONNX exporter raises: {what} fixes {fact.declared} to the example's {fact.declared.size}."
        return Report(message, advice=advice)
