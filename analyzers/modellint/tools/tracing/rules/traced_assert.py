from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import Rewrite, first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Kind, Use
from modellint.tools import TOOLS
from modellint.tools.tracing.fixes import call_sites, checks, hiding, in_graph
from modellint.tools.tracing.traced_values import (
    describe,
    is_check,
    is_root_argument,
    needs_values,
    whole_test,
    why_traced,
)


class TracedAssert(Rule[TensorUse]):
    """An `assert`, or a test that guards a `raise`, on a traced value.

    ## Why

    A check is control flow too. Under FX any check on a Proxy, a shape included, gives
    `TraceError: symbolically traced variables cannot be used as inputs to control flow`. `torch.jit.is_tracing()` is
    false under FX, so it does not hide one.

    `torch.export` fails on a check of tensor values, with `GuardOnDataDependentSymNode`. `torch.compile` accepts such
    an `assert`, unless it calls `equal` or `allclose`, but not an `if` with a `raise`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            assert x.shape[1] == 4, "expected four features"  # breaks: fx
            return x * 2

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            torch._assert(x.shape[1] == 4, "expected four features")
            return x * 2

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    - Safe: an `assert` on shapes becomes `torch._assert`, once for each comparison. One without a message gets one.
    - Unsafe: so does a test that guards a `raise`, which changes the exception to `AssertionError`. A check on tensor
      values becomes `torch._assert_async`. For export, one on a size or a number becomes `torch._check`.
    - Otherwise, under FX, the check moves into a function behind `torch.fx.wrap`. So does one whose message shows a
      variable, which `torch._assert` would format while it is still a Proxy.
    - Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML402"
    name = "traced-assert"
    targets = ("fx", "export", "compile")
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor = fact.tensor
        if fact.use is not Use.BRANCH or not is_check(fact.where) or (run.target != "fx" and not needs_values(tensor)):
            return None
        advice = (
            "use `torch._assert_async(test, message)`" if tensor.holds_data else "use `torch._assert(test, message)`"
        )
        if run.target == "export" and tensor.kind is not Kind.TENSOR:
            advice = "use `torch._check(test)`"
        message = f"{TOOLS[run.target].title} stops here: this check depends on {describe(tensor)}."
        return Report(
            message,
            whole_test(fact.where),
            causes=[why_traced(tensor)],
            advice=advice,
            root_only=is_root_argument(tensor),
        )

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        rewrites: list[Rewrite] = [checks.assert_on_values] if fact.tensor.kind is Kind.TENSOR else []
        in_place = partial(in_graph.assert_in_graph, subject=fact.tensor)
        rewrites += [checks.assert_on_shape, hiding.hide_statement] if run.target == "fx" else [in_place]
        return first_fix(fact.where, editor, *rewrites) or call_sites.for_root_argument(fact.tensor, run, editor)
