from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export import facts


class BadCondBranches(Rule[facts.BadCond]):
    """The branches of `torch.cond` do not fit each other.

    ## Why

    Eagerly `torch.cond` is a plain `if`. Export traces both branches, which must return the same number of tensors,
    with the same dtypes and numbers of axes, and neither an input nor a view of one. Otherwise it raises
    `UncapturedHigherOrderOpError` or `TorchRuntimeError`.

    The first reads `UncapturedHigherOrderOpError: This higher order operator doesn't work unless it is captured
    completely`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return torch.cond(x.sum() > 0, lambda x: x, lambda x: -x, (x,))  # breaks: export

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return torch.cond(x.sum() > 0, lambda x: x.clone(), lambda x: -x, (x,))

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),))
    ```
    """

    code = "ML437"
    name = "bad-cond-branches"
    targets = ("export",)
    fact = facts.BadCond

    def check(self, fact: facts.BadCond, run: Run) -> Report | None:
        return Report(f"torch.export rejects this `torch.cond`: {fact.what}.", advice=fact.advice)
