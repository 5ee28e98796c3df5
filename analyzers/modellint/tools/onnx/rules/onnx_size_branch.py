from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export.wording import declarations
from modellint.tools.onnx import facts


class OnnxSizeBranch(Rule[facts.SizeBranch]):
    """The file takes every size, and always goes the example's way at this test.

    ## Why

    `torch.export` would refuse the branch, or add a check to the program. The default ONNX exporter removes all such
    checks. So for a size on the other side, the file computes what the model would not, and nothing raises.

    It is a warning, as both sides may give the same. If only the size 1 takes the other side, which is usually a short
    cut, it is `info`. Sizes outside the range of a named `Dim` do not count.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if x.shape[0] > 4:  # breaks: export onnx
                return x - x.mean(0)
            return x

    def scenario():
        program = torch.onnx.export(Net(), (torch.randn(2, 4),), dynamic_shapes={"x": {0: "batch"}})
        x = torch.randn(6, 4)
        torch.testing.assert_close(program(x)[0], Net()(x))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            is_large = torch.full((), x.shape[0]) > 4
            return torch.where(is_large, x - x.mean(0), x)

    def scenario():
        program = torch.onnx.export(Net(), (torch.randn(2, 4),), dynamic_shapes={"x": {0: "batch"}})
        x = torch.randn(6, 4)
        torch.testing.assert_close(program(x)[0], Net()(x))
    ```
    """

    code = "ML531"
    name = "onnx-size-branch"
    targets = ("export", "onnx")
    fact = facts.SizeBranch

    def check(self, fact: facts.SizeBranch, run: Run) -> Report | None:
        message = f"The ONNX file can give a wrong result when {fact.declared} has size {fact.size}: "
        message += "it keeps only the example's side of this test."
        advice = "keep both sides with `torch.where` or `torch.cond`, or give the `Dim` a range on one side"
        causes = declarations([fact.declared])
        return Report(message, causes=causes, advice=advice, silent=True, possible=True, info=fact.size == 1)
