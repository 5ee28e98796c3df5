from modellint.rules.rule import Report, Rule, Run
from modellint.rules.traced_values import (
    TOOLS,
    describe,
    is_check,
    is_root_argument,
    needs_values,
    whole_test,
    why_traced,
)
from modellint.semantics.mode import TensorUse
from modellint.semantics.tensors import Kind, Use


class TracedBranch(Rule[TensorUse]):
    """Control flow that depends on a traced value.

    ## Why

    FX knows nothing about a Proxy, not even its shape, dtype or device, and every argument of the root is one, flags
    included: `TraceError: symbolically traced variables cannot be used as inputs to control flow`. `min` and `max`
    compare their arguments, and fail the same way.

    `torch.export` and `torch.compile` know shapes, and fail only on tensor values:
    `GuardOnDataDependentSymNode: Could not guard on data-dependent expression` and
    `Unsupported: Data-dependent branching`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if x.sum() > 0:  # breaks: fx export compile
                return x * 2
            return -x

    def build():
        return Net(), [(torch.ones(2, 4),), (-torch.ones(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return torch.where(x.sum() > 0, x * 2, -x)

    def build():
        return Net(), [(torch.ones(2, 4),), (-torch.ones(2, 4),)]
    ```

    ## Fix

    None: the right change depends on what the code is for.
    """

    code = "ML401"
    name = "traced-branch"
    targets = ("fx", "export", "compile")
    fact = TensorUse

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor, tool = fact.tensor, TOOLS[run.target]
        if fact.use not in (Use.BRANCH, Use.EXTREME) or (fact.use is Use.BRANCH and is_check(fact.where)):
            return None
        if run.target != "fx" and (fact.use is Use.EXTREME or not needs_values(tensor)):
            return None
        if fact.use is Use.EXTREME:
            message = f"FX stops here: `{fact.detail}()` compares a traced value."
            advice = f'call `torch.fx.wrap("{fact.detail}")` in this file'
            return Report(message, causes=[why_traced(tensor)], advice=advice, root_only=is_root_argument(tensor))
        if tensor.kind is Kind.ARGUMENT:
            advice = "pass it in `concrete_args`, or trace a wrapper module that passes a constant"
        elif tensor.holds_data:
            advice = "compute both sides and choose with `torch.where`"
        else:
            advice = "decide this in `__init__`, or move the branch into a function hidden with `torch.fx.wrap`"
        message = f"{tool} stops here: this test depends on {describe(tensor)}."
        return Report(
            message,
            whole_test(fact.where),
            causes=[why_traced(tensor)],
            advice=advice,
            root_only=is_root_argument(tensor),
        )
