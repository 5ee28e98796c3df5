from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import Rewrite, first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Kind, Use
from modellint.tools import TOOLS
from modellint.tools.tracing.fixes import branches, call_sites, hiding, in_graph, numbers
from modellint.tools.tracing.sides import SidesAlike
from modellint.tools.tracing.traced_values import (
    describe,
    is_check,
    is_root_argument,
    needs_values,
    whole_test,
    why_traced,
)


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

    - Unsafe: a branch on tensor values whose sides are elementwise becomes `torch.where`. Both sides then run.
    - Unsafe, for export: two sides that give tensors of one shape and change nothing go into `torch.cond`. `min` and
      `max` become `torch.sym_min` and `torch.sym_max`.
    - Safe: `min` and `max` get `torch.fx.wrap`.
    - Safe: code that calls no layer moves into a function behind `torch.fx.wrap`. FX records it as one call, so it is
      not quantized. This is unsafe when TorchScript would need a type that is not known.
    - Unsafe, for an argument of the root: the real call gets `concrete_args`, or the model is traced inside an
      `nn.Sequential`, which prefixes its keys with `0.`. With no call in sight, `forward` takes the argument's default
      while FX traces it.
    - Unsafe, under FX: where a test on tensor values chooses between calls of layers, both run and a helper chooses.
    - Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML401"
    name = "traced-branch"
    targets = ("fx", "export", "compile")
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor, tool = fact.tensor, TOOLS[run.target].title
        if fact.use not in (Use.BRANCH, Use.EXTREME) or (fact.use is Use.BRANCH and is_check(fact.where)):
            return None
        if run.target != "fx" and not needs_values(tensor):
            return None
        if fact.use is Use.EXTREME and run.target != "fx":
            if run.target != "export" or tensor.kind is not Kind.NUMBER:
                return None
            message = f"torch.export stops here: `{fact.detail}()` compares a number taken from a tensor."
            return Report(message, causes=[why_traced(tensor)], advice="keep it a tensor, and use `clamp`")
        if fact.use is Use.EXTREME:
            message = f"FX stops here: `{fact.detail}()` compares a traced value."
            advice = f'call `torch.fx.wrap("{fact.detail}")` in this file'
            return Report(message, causes=[why_traced(tensor)], advice=advice, root_only=is_root_argument(tensor))
        if tensor.kind is Kind.ARGUMENT:
            advice = "pass it in `concrete_args`, or trace a wrapper module that passes a constant"
        elif tensor.holds_data:
            advice = "compute both sides and choose with `torch.where`" + ", or use `torch.cond`" * (run.target != "fx")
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

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if fact.use is Use.EXTREME:
            hide = [hiding.wrap_builtin, hiding.hide_expression]
            return first_fix(fact.where, editor, *(hide if run.target == "fx" else [numbers.symbolic_function]))
        test = whole_test(fact.where)
        on_values = [branches.select_with_where] if fact.tensor.kind is Kind.TENSOR else []
        hidden: list[Rewrite] = [hiding.hide_test] if run.target == "fx" else []
        hidden += [branches.run_both_sides] if hidden and on_values else []
        for other in run.conversion.facts if run.conversion else ():
            if isinstance(other, SidesAlike):
                hidden.append(partial(in_graph.select_with_cond, tested=other.where, aliases=other.aliases))
        return first_fix(test, editor, *on_values, *hidden) or call_sites.for_root_argument(fact.tensor, run, editor)
