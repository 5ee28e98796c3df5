import ast

from modellint.interpreter import shorten
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.eager.facts import FailedCheck

MOST_VALUES = 4


class FailedSizeCheck(Rule[FailedCheck]):
    """The code's own check of a size, a rank or a dtype fails.

    ## Why

    An `assert`, a `torch._assert` or a `raise` behind a test states what the code needs. When the sizes that reach it
    are known and do not pass, the call cannot succeed. Nothing is reported where a `try` or `pytest.raises` expects the
    error.

    ## Example

    ```python
    import torch
    from torch import nn

    class Patches(nn.Module):
        def forward(self, x):
            height, width = x.shape[-2:]
            assert height % 16 == 0 and width % 16 == 0  # breaks: eager
            return nn.functional.unfold(x, 16, stride=16)

    def scenario():
        Patches()(torch.randn(1, 3, 100, 96))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Patches(nn.Module):
        def forward(self, x):
            height, width = x.shape[-2:]
            assert height % 16 == 0 and width % 16 == 0
            return nn.functional.unfold(x, 16, stride=16)

    def scenario():
        Patches()(torch.randn(1, 3, 96, 96))
    ```
    """

    code = "ML008"
    name = "failed-size-check"
    targets = ("eager",)
    fact = FailedCheck

    def check(self, fact: FailedCheck, run: Run) -> Report | None:
        values = [f"`{shorten(text)}` is {value}" for text, value in fact.values.items()][:MOST_VALUES]
        article = "an" if fact.error[0] in "AEIOU" else "a"
        message = f"This check of a size raises {article} {fact.error}: {' and '.join(values)}."
        causes = [(fact.where.at(fact.test), "the test")] if isinstance(fact.where.node, ast.Raise) else []
        return Report(message, causes=causes, advice="give it an input of the size that it asks for")
