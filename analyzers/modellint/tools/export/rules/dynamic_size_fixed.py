from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import Rewrite, first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export import facts
from modellint.tools.export.fixes.sizes import shape_for_len
from modellint.tools.export.wording import declarations, how_fixed
from modellint.tools.tracing.capture import CaptureOptions
from modellint.tools.tracing.dynamic import Freedom
from modellint.tools.tracing.fixes import numbers, operations


class DynamicSizeFixed(Rule[facts.SizeFixed]):
    """The code fixes a size that `dynamic_shapes` declares dynamic.

    ## Why

    Export gives the model a symbol for each dynamic size. Whatever needs a plain number takes the example's, and export
    then fails: `Constraints violated: You marked batch as dynamic but your code specialized it to be a constant`.

    | Fixes the size | Keeps it |
    |---|---|
    | `len(x)`, `int(n)`, `float(n)`, `x.shape.numel()` | `x.shape[0]`, `n // 2`, `n / 2`, `x.numel()` |
    | `math.sqrt(n)`, `math.log(n)` | `n ** 0.5`, `math.ceil`, `math.floor`, `min`, `max` |
    | `range(n)`, `[a] * n`, `items[n]`, a loop over rows, `unbind` | `torch.arange(n)`, `repeat`, `expand` |
    | `n == 6` where that holds, or an operand or `view` of a fixed size | the same `Dim` on both operands |
    | `torch.as_tensor(n)`, `torch.Tensor([n])`, `linspace(0, 1, n)` | `torch.tensor(n)`, `arange(n) / (n - 1)` |
    | a pooling window of `n`, the length in `max_pool1d`, `LSTM`, `GRU` and `RNN` | `mean`, adaptive pooling |

    With `strict=True`, Dynamo keeps the symbol in the first row and in `math.sqrt`. `Dim.AUTO` allows a size to be
    fixed, so there this is `info`.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x):
            return x.reshape(len(x), 2, 2)  # breaks: export

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),), dynamic_shapes={"x": {0: Dim("batch")}})
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x):
            return x.reshape(x.shape[0], 2, 2)

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),), dynamic_shapes={"x": {0: Dim("batch")}})
    ```

    ## Fix

    - Safe: `len(x)` becomes `x.size(0)`, `int(size)` becomes `size`, and `int(size / 2)` becomes `size // 2`.
    - Unsafe: where `x` may be a list in another call, `len(x)` becomes `x.shape[0]`.
    - Unsafe: `float(size)` becomes `torch.sym_float(size)`, and `math.sqrt(size)` becomes `size ** 0.5`.
    """

    code = "ML430"
    name = "dynamic-size-fixed"
    targets = ("export",)
    fact = facts.SizeFixed

    def check(self, fact: facts.SizeFixed, run: Run) -> Report | None:
        if run.given(CaptureOptions).onnx:
            return None
        binding = [declared for declared in fact.axes if declared.dim.freedom is not Freedom.AUTO]
        declared, (what, advice) = (binding or fact.axes)[0], how_fixed(fact.guard)
        outcome = "fails" if binding else "gives a program for one size only"
        message = f"torch.export {outcome}: {what} fixes {declared} to the example's {declared.size}."
        return Report(message, causes=declarations([declared]), advice=advice, silent=not binding, info=not binding)

    def fix(self, fact: facts.SizeFixed, run: Run, editor: Editor) -> Fix | None:
        if fact.guard.subject is not None:
            return first_fix(
                fact.where, editor, partial(operations.size_for_len, tensor=fact.guard.subject), shape_for_len
            )
        rewrites: dict[str, list[Rewrite]] = {
            "int": [operations.floor_division, numbers.symbolic_function],
            "float": [numbers.symbolic_function],
            "math.sqrt": [numbers.power_for_root],
        }
        return first_fix(fact.where, editor, *rewrites.get(fact.guard.why, ()))
