from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools import TOOLS
from modellint.tools.tracing import mode as tracing
from modellint.tools.tracing.fixes import operations
from modellint.tools.tracing.limits import TRACEABLE_DISTRIBUTIONS
from modellint.tools.tracing.traced_values import needs_values, why_traced


class DistributionInForward(Rule[tracing.DistributionBuilt]):
    """A `torch.distributions` class is made from a traced tensor.

    ## Why

    Its constructor tests whether the values are valid, which is a branch on them:
    `TraceError: symbolically traced variables cannot be used as inputs to control flow` under FX, and
    `GuardOnDataDependentSymNode` under `torch.export`. `validate_args=False` turns that test off, and so does any
    earlier use of `torch.compile` in the process. `Categorical` also tests its input's rank, so FX cannot build it at
    all.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.distributions import Normal

    class Net(nn.Module):
        def forward(self, x):
            return Normal(x, x.abs() + 1).log_prob(x * 2)  # breaks: fx export

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch.distributions import Normal

    class Net(nn.Module):
        def forward(self, x):
            return Normal(x, x.abs() + 1, validate_args=False).log_prob(x * 2)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: `validate_args=False` is passed. Outputs and checkpoint keys stay the same, but a bad value no longer
    raises.
    """

    code = "ML424"
    name = "distribution-in-forward"
    targets = ("fx", "export")
    fact = tracing.DistributionBuilt

    def check(self, fact: tracing.DistributionBuilt, run: Run) -> Report | None:
        name = fact.name.rpartition(".")[2]
        if run.target == "fx" and name.endswith("Categorical"):
            tested, advice = "rank", "return the logits, and make the distribution outside the model"
        elif fact.validates and (run.target == "fx" or needs_values(fact.tensor)):
            tested, advice = "values", "pass `validate_args=False`, or make the distribution outside the model"
        else:
            return None
        message = f"{TOOLS[run.target].title} stops here: `{name}` tests the {tested} of its argument."
        return Report(message, causes=[why_traced(fact.tensor)], advice=advice)

    def fix(self, fact: tracing.DistributionBuilt, run: Run, editor: Editor) -> Fix | None:
        helps = fact.name in TRACEABLE_DISTRIBUTIONS
        return first_fix(fact.where, editor, operations.without_validation) if helps else None
