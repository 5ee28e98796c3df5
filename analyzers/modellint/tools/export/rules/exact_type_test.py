from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export import facts
from modellint.tools.tracing.traced_values import changes_nothing, is_check


class ExactTypeTest(Rule[facts.ExactTypeTest]):
    """`type(x) is torch.Tensor` is false under `torch.export`.

    ## Why

    Without `strict=True`, export runs `forward` on instances of `FakeTensor`, a subclass of `Tensor`. They stand for
    parameters too. `isinstance` gives the usual answer, but a comparison of `type(x)` does not. The graph then has the
    other branch, or that branch raises.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if type(x) is torch.Tensor:  # breaks: export
                return x * 2
            return x[-1] * 2

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if isinstance(x, (list, tuple)):
                return x[-1] * 2
            return x * 2

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    None: `isinstance` accepts subclasses too, which the code may mean to tell apart.
    """

    code = "ML514"
    name = "exact-type-test"
    targets = ("export",)
    fact = facts.ExactTypeTest

    def check(self, fact: facts.ExactTypeTest, run: Run) -> Report | None:
        if changes_nothing(fact.where):
            return None
        message = "torch.export takes the wrong branch: its tensors are of a subclass, which reverses this test."
        return Report(message, advice="use `isinstance`", silent=not is_check(fact.where))
