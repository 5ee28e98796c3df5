import ast

from modellint.findings import Fix
from modellint.lint.attributes import SAME
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.nodes import method_name
from modellint.tools.jit_trace import bools

_KEEP_DTYPE = ("eq", "ne", "fill_", "masked_fill", "masked_fill_", "full_like", "new_full")


class BoolOperand(Rule[bools.BoolOperand]):
    """`True` or `False` where a tensor operation takes a number.

    ## Why

    `jit.trace` and the legacy ONNX exporter record the bool as it is, and then find no operator that takes one:
    `RuntimeError: 0 INTERNAL ASSERT FAILED ... We don't have an op for aten::eq but it isn't a special case. Argument
    types: Tensor, bool`. That goes for comparisons, arithmetic, `&`, `|`, `masked_fill`, `fill_`, `full` and `where`.
    `mask[index] = True` works.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x, keep):
            return x.masked_fill(keep == False, 0.0)  # breaks: trace

    def build():
        return Net(), [(torch.randn(2, 4), torch.randn(2, 4) > 0)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x, keep):
            return x.masked_fill(keep == 0, 0.0)

    def build():
        return Net(), [(torch.randn(2, 4), torch.randn(2, 4) > 0)]
    ```

    ## Fix

    Safe: a literal in a comparison or a fill becomes `0` or `1`, which gives the same values and dtype.
    """

    code = "ML428"
    name = "bool-operand"
    targets = ("trace",)
    fact = bools.BoolOperand

    def check(self, fact: bools.BoolOperand, run: Run) -> Report | None:
        message = f"jit.trace stops here: it cannot record `{fact.value}` as a number."
        return Report(message, advice=f"write `{int(fact.value)}`, and give `dtype=torch.bool` where that is meant")

    def fix(self, fact: bools.BoolOperand, run: Run, editor: Editor) -> Fix | None:
        match node := fact.where.node if editor.where is fact.where else None:
            case ast.Compare(left=left, comparators=[right]):
                operands = [left, right]
            case ast.Call(args=[*_, last]) if method_name(node) in _KEEP_DTYPE:
                operands = [last]
            case _:
                return None
        for operand in operands:
            if isinstance(operand, ast.Constant) and operand.value is fact.value:
                editor.replace(operand, str(int(fact.value)))
                return editor.safe(f"write `{int(fact.value)}` {SAME}")
        return None
