from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools import TOOLS
from modellint.tools.tracing import constants
from modellint.tools.tracing.fixes import operations


class ConstantUpdated(Rule[constants.ConstantUpdated]):
    """A tensor made in `forward` from constants is changed in place by traced values.

    ## Why

    `torch.zeros(2, 4)` involves nothing traced, so FX runs it once and keeps the result. Nothing raises, and the first
    call is right. Each later one starts from what the last left behind. An operation on that tensor alone, as in
    `z * 2` after `z[0] = x`, runs at trace time and misses the write. `jit.trace` records `torch.zeros`, but keeps the
    result of `torch.tensor` in the same way.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            total = torch.zeros(2, 4)
            total += x  # breaks: fx
            return total * 2

    def build():
        return Net(), [(torch.randn(2, 4),), (torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            total = torch.zeros_like(x)
            total += x
            return total * 2

    def build():
        return Net(), [(torch.randn(2, 4),), (torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: `z += x` becomes `z = z + x`, and `add_` becomes `add`. Checkpoint keys stay the same. Outputs do too,
    unless the tensor has a second name or a narrower dtype than `x`.
    """

    code = "ML511"
    name = "constant-updated"
    targets = ("fx", "trace")
    fact = constants.ConstantUpdated

    def check(self, fact: constants.ConstantUpdated, run: Run) -> Report | None:
        if fact.used_early:
            message = "FX misses this write: the tensor is a constant, and what reads it next runs at trace time."
        else:
            message = (
                f"{TOOLS[run.target].title} makes this tensor once, so each call starts from what the last one wrote."
            )
        causes = [(fact.made, "made here, from nothing traced")]
        causes += [(fact.used_early, "read here")] if fact.used_early else []
        advice = "make it from an input, as with `x.new_zeros(...)`"
        return Report(message, causes=causes, advice=advice, silent=True)

    def fix(self, fact: constants.ConstantUpdated, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, operations.out_of_place)
