from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export import facts


class SymbolicSizeRejected(Rule[facts.SymbolRejected]):
    """A dynamic size goes where only a real `int` works.

    ## Why

    A dynamic size, and a number from `.item()`, is a `torch.SymInt` while export runs. It cannot be a key of a dict or
    a member of a set: `TypeError: unhashable type: non-nested SymInt`. `divmod`, a format such as `:d`, and numpy's
    `sqrt`, `log` and the like raise `TypeError` too. `isinstance(size, int)` is false, so a check of that kind raises.

    For `divmod` the error is `TypeError: unsupported operand type(s) for divmod(): 'SymInt' and 'int'`.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.export import Dim

    class Net(nn.Module):
        def forward(self, x):
            rows, rest = divmod(x.shape[0], 2)  # breaks: export
            return x * rows + rest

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
            rows, rest = x.shape[0] // 2, x.shape[0] % 2
            return x * rows + rest

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),), dynamic_shapes={"x": {0: Dim("batch")}})
    ```
    """

    code = "ML433"
    name = "symbolic-size-rejected"
    targets = ("export",)
    fact = facts.SymbolRejected

    def check(self, fact: facts.SymbolRejected, run: Run) -> Report | None:
        message = f"torch.export stops here: this number is a `SymInt` while it runs, and {fact.what}."
        return Report(message, causes=[fact.cause], advice=fact.advice)
