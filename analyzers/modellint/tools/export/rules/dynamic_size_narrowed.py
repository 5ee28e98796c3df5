from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export import facts
from modellint.tools.export.calls import ExportOptions
from modellint.tools.export.fixes import dims
from modellint.tools.export.guards import allowed_range, axis_of
from modellint.tools.export.wording import declarations, how_narrowed
from modellint.tools.tracing.traced_values import whole_test


class DynamicSizeNarrowed(Rule[facts.SizeNarrowed]):
    """The code does not run alike for all sizes in the range of a named `Dim`.

    ## Why

    A named `Dim` promises that one graph is right for every size from its `min` to its `max`. A branch on the size, a
    slice of a table, a window or a reshape that only some sizes fit breaks that promise: `Constraints violated: Not all
    values of batch in the specified range satisfy the generated guard`. So does a result that has size 1 for some of
    them, as after `x[:, 1:]` or a stride, because torch treats that size apart.

    The finding names a size for which the code would differ. `Dim.DYNAMIC` accepts any such guard, and the program then
    rejects those sizes when it is called.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x):
            if x.shape[0] > 4:  # breaks: export
                return x - x.mean(0)
            return x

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
            if x.shape[0] > 4:
                return x - x.mean(0)
            return x

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),), dynamic_shapes={"x": {0: Dim("batch", max=4)}})
    ```

    ## Fix

    Unsafe: the `Dim` gets the `min` and `max` that the code allows. Where no range says that, it becomes `Dim.DYNAMIC`.
    To keep both sides of a branch, use `torch.cond`.
    """

    code = "ML431"
    name = "dynamic-size-narrowed"
    targets = ("export",)
    fact = facts.SizeNarrowed

    def check(self, fact: facts.SizeNarrowed, run: Run) -> Report | None:
        options, ((symbol, size),) = run.given(ExportOptions), fact.witness.items()
        allowed, declared = allowed_range(symbol, [fact.guard.test]), axis_of(symbol)
        if not isinstance(run.conversion and run.conversion.options, ExportOptions) or declared is None:
            return None
        if options.defers_guards and (allowed is None or fact.guard.why != "branch"):
            return None
        message = f"torch.export fails: `{symbol}` is declared to include {size}, for which {how_narrowed(fact.guard)}."
        advice = "narrow the `Dim`, or use `Dim.DYNAMIC`"
        if fact.guard.why == "branch":
            advice = f"keep both sides with `torch.cond`, {advice}"
        where = whole_test(fact.where) if fact.guard.why == "branch" else None
        return Report(message, where, declarations([declared]), advice)

    def fix(self, fact: facts.SizeNarrowed, run: Run, editor: Editor) -> Fix | None:
        (symbol,) = fact.witness
        if (declared := axis_of(symbol)) is None:
            return None
        allowed = allowed_range(symbol, fact.tests)
        same = [one.dim for one in run.given(ExportOptions).dynamic.axes if one.dim.name == declared.dim.name]
        if allowed is None or allowed[0] == allowed[1]:
            return dims.as_hint(editor, same)
        return dims.with_range(editor, same, *allowed)
