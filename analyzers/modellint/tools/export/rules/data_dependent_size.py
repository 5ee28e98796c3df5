from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export import facts
from modellint.tools.export.wording import named
from modellint.tools.tracing.fixes import numbers


class DataDependentSize(Rule[facts.DataSize]):
    """A plain number is needed of a size that tensor values decide.

    ## Why

    The size of a mask selection, of `nonzero` or of `unique`, and the result of `.item()`, are symbols with no example.
    Most operators work on those. `int`, `float`, `math.sqrt`, `[a] * n` and `tolist` do not, nor do `split`, `chunk`,
    `unbind`, `roll`, batch norm, and the losses that compare the shapes of two different selections:
    `GuardOnDataDependentSymNode: Could not guard on data-dependent expression`.

    `torch._check` states what is known of such a size, and export then uses it.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            first, second = x[x > 0].split(4)  # breaks: export
            return first * second

    def scenario():
        torch.export.export(Net(), (torch.ones(2, 4),))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            chosen = x[x > 0]
            torch._check(chosen.shape[0] == 8)
            first, second = chosen.split(4)
            return first * second

    def scenario():
        torch.export.export(Net(), (torch.ones(2, 4),))
    ```

    ## Fix

    Unsafe: `int` and `float` become `torch.sym_int` and `torch.sym_float`, and `math.sqrt(n)` becomes `n ** 0.5`.
    """

    code = "ML434"
    name = "data-dependent-size"
    targets = ("export",)
    fact = facts.DataSize

    def check(self, fact: facts.DataSize, run: Run) -> Report | None:
        message = f"torch.export stops here: {named(fact.why)} needs to know a number that tensor values decide."
        is_conversion = fact.why in ("int", "float") or fact.why.startswith("math.")
        advice = "compute with operators, or keep it a tensor" if is_conversion else "keep the full size and use a mask"
        return Report(message, causes=[fact.cause], advice=f"{advice}, or state the number with `torch._check`")

    def fix(self, fact: facts.DataSize, run: Run, editor: Editor) -> Fix | None:
        rewrite = numbers.power_for_root if fact.why == "math.sqrt" else numbers.symbolic_function
        return first_fix(fact.where, editor, rewrite)
