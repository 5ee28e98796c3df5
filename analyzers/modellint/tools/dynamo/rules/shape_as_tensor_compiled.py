import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import SAME, operand
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.dynamo.functions import SizeUsedAsTensor


class ShapeAsTensorCompiled(Rule[SizeUsedAsTensor]):
    """`torch._shape_as_tensor` gives no tensor under `torch.compile`.

    ## Why

    Dynamo replaces `torch._shape_as_tensor(x)` and `torch.onnx.operators.shape_as_tensor(x)` with `x.shape`. Code that
    goes on to treat it as a tensor raises, with or without `fullgraph=True`: `TypeError: expected Tensor as element 0
    in argument 0, but got torch.Size`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            sizes = torch.stack([torch._shape_as_tensor(x)])  # breaks: compile
            return x / sizes.prod()

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            sizes = torch.stack([torch.as_tensor(x.shape)])
            return x / sizes.prod()

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: `torch.as_tensor(x.shape)`, which `jit.trace` records as a constant.
    """

    code = "MLD22"
    name = "shape-as-tensor-compiled"
    targets = ("compile",)
    fact = SizeUsedAsTensor

    def check(self, fact: SizeUsedAsTensor, run: Run) -> Report | None:
        message = "torch.compile fails: here it gives a `torch.Size`, which is then used as a tensor."
        return Report(message, causes=[(fact.used, "used here")], advice="use `torch.as_tensor(x.shape)`")

    def fix(self, fact: SizeUsedAsTensor, run: Run, editor: Editor) -> Fix | None:
        match editor.where.node:
            case ast.Call(args=[tensor]) if editor.where is fact.where:
                code = f"{editor.name_for('torch.as_tensor')}({operand(fact.where, tensor)}.shape)"
                editor.replace(fact.where, code)
                return editor.unsafe(f"use `torch.as_tensor` ({SAME}; jit.trace then freezes the sizes)")
        return None
