from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import Rewrite, first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Kind, Use
from modellint.tools import TOOLS
from modellint.tools.tracing.fixes import hiding, numbers, operations
from modellint.tools.tracing.traced_values import describe, is_root_argument, needs_values, why_traced


class TracedToNumber(Rule[TensorUse]):
    """A traced value where Python needs a real number.

    ## Why

    `int`, `float`, `round`, `divmod`, `range` and number formats need a value, and FX has only a Proxy:
    `TypeError: int() argument must be a string, a bytes-like object or a real number, not 'Proxy'`, or
    `TypeError: 'Proxy' object cannot be interpreted as an integer`. Operators and `math` functions work.

    `torch.export` and `torch.compile` know sizes. They fail when tensor values decide a loop's length or go into a
    `math` function, and `torch.export` also on `int` or `float` of a tensor: `GuardOnDataDependentSymNode`.
    `jit.trace` fails on `round` and `divmod` of a size: `TypeError: type Tensor doesn't define __round__ method`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            half = int(x.size(1) / 2)  # breaks: fx
            return x[:, :half]

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            half = x.size(1) // 2
            return x[:, :half]

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    - Safe: `int(size / k)` becomes `size // k` if `k` is an int in every call and in TorchScript. Otherwise `int`
      becomes `math.floor`, if nothing can be negative. `round` and `divmod` get `torch.fx.wrap`.
    - Unsafe, for export: `int` of an integer tensor, and `float` of a float tensor, become `.item()`.
    - Safe: code that calls no layer moves into a function behind `torch.fx.wrap`. FX records it as one call, so it is
      not quantized. This is unsafe when TorchScript would need a type that is not known.
    - Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML406"
    name = "traced-to-number"
    targets = ("fx", "trace", "export", "compile")
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor, use, tool = fact.tensor, fact.use, TOOLS[run.target].title
        if run.target == "fx":
            breaks = use in (Use.NUMBER, Use.RANGE, Use.FORMAT)
        elif run.target == "trace":  # There a size is a tensor, which `round` and `divmod` refuse.
            breaks = fact.detail in ("round", "divmod") and tensor.kind is Kind.SIZE and tensor.axis is not None
        elif use is Use.RANGE:
            breaks = needs_values(tensor)
        elif tensor.kind is Kind.TENSOR and needs_values(tensor):
            breaks = use is Use.MATH or (run.target == "export" and use in (Use.FORMAT, Use.NUMBER))
        else:
            breaks = False
        if not breaks:
            return None
        what = "this format" if use is Use.FORMAT else "`range()`" if use is Use.RANGE else f"`{fact.detail}()`"
        if use is Use.RANGE:
            advice = "loop a fixed number of times, or use a tensor operation"
        else:
            advice = "keep it a tensor" if tensor.holds_data else "use operators such as `//`, or `math` functions"
        message = f"{tool} stops here: {what} needs a Python number, and this one depends on {describe(tensor)}."
        return Report(message, causes=[why_traced(tensor)], advice=advice, root_only=is_root_argument(tensor))

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if run.target == "export" and fact.use is Use.NUMBER:
            return first_fix(fact.where, editor, partial(numbers.item_for_number, tensor=fact.tensor))
        if run.target != "fx":
            return None
        if fact.use is not Use.NUMBER:
            return first_fix(fact.where, editor, hiding.hide_statement)
        divide = partial(operations.floor_division, only_safe=True)
        on_sizes: list[Rewrite] = [divide, operations.math_floor] if fact.tensor.kind is Kind.SIZE else []
        return first_fix(fact.where, editor, *on_sizes, hiding.wrap_builtin, hiding.hide_expression)
