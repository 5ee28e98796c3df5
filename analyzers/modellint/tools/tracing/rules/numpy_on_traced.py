from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Kind, Use
from modellint.tools.tracing.fixes import hiding, operations
from modellint.tools.tracing.traced_values import is_root_argument, why_traced


class NumpyOnTraced(Rule[TensorUse]):
    """numpy on a traced value.

    ## Why

    numpy needs real numbers. Given a Proxy, even one for a size, it raises `ValueError: invalid __array_struct__`. So
    does a numpy number on the left of an operator whose right side is a Proxy. `torch.export` runs on fake tensors:
    `RuntimeError: .numpy() is not supported for tensor subclasses`. `torch.compile` translates numpy, and is not
    affected.

    ## Example

    ```python
    import numpy as np
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x / np.sqrt(x.size(1))  # breaks: fx

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x / x.size(1) ** 0.5

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    - Safe: `np.sqrt`, `np.exp`, the logarithms and `np.prod` of sizes become their `math` functions.
    - Safe: code that calls no layer moves into a function behind `torch.fx.wrap`. FX records it as one call, so it is
      not quantized. This is unsafe when TorchScript would need a type that is not known.
    - Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML407"
    name = "numpy-on-traced"
    targets = ("fx", "export")
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor = fact.tensor
        if run.target == "fx":
            breaks = fact.use is Use.NUMPY_CALL
        else:
            breaks = (
                fact.use in (Use.NUMPY, Use.NUMPY_CALL) and tensor.kind is Kind.TENSOR and fact.detail != "operator"
            )
        if not breaks:
            return None
        if run.target == "export":
            message = "torch.export stops here: its fake tensors have no values for numpy."
        elif fact.detail == "operator":
            message = "FX stops here: the numpy value on the left cannot be combined with a traced value."
            return Report(message, advice="put the tensor on the left, or convert with `float()`")
        else:
            message = f"FX stops here: `{fact.detail}` cannot take a traced value."
        advice = (
            "use the torch function of the same meaning" if tensor.holds_data else "use operators or `math` functions"
        )
        return Report(message, causes=[why_traced(tensor)], advice=advice, root_only=is_root_argument(tensor))

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if run.target != "fx":
            return None
        with_math = partial(operations.math_for_numpy, function=fact.detail, tensor=fact.tensor)
        return first_fix(fact.where, editor, with_math, hiding.hide_statement, hiding.hide_expression)
