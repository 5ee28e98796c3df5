from modellint.findings import Fix
from modellint.interpreter import Function
from modellint.interpreter.python.wrappers import Wrapped
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import hoist
from modellint.tools.copying.rules.base import CopyingRule, holding
from modellint.tools.copying.rules.rewrapped_function import decorate_method


class ClosureOverModel(CopyingRule):
    """A stored function captures the model, so a deep copy keeps using the original.

    ## Why

    `copy.deepcopy` duplicates layers and tensors, but shares functions, and with them all that they captured. Nothing
    is raised. An EMA, teacher or target network then computes with the weights of the model it was copied from, and
    its hooks write to that model. Bound methods and partials do follow the copy.

    The finding is `info` when the function only reads plain attributes, or writes to one that no method reads.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = lambda t: t + self.fc(t)  # breaks: deepcopy

        def forward(self, x):
            return self.act(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = self.residual

        def residual(self, t):
            return t + self.fc(t)

        def forward(self, x):
            return self.act(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: as for ML301 and ML302, it becomes a method, or a partial over the layers that it captured. For a method
    that was wrapped by hand, the fix is that of ML318.
    """

    code = "ML303"
    name = "closure-over-model"
    targets = ("deepcopy",)
    sort = Sort.CLOSURE
    advice = "use a bound method, or `functools.partial(function, layer)`"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        return self.report(fact, run, f"A deep copy silently {fact.detail}: {holding(fact)}, which copies share.")

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        value = fact.value
        if isinstance(value, Wrapped):
            return decorate_method(value, editor)
        if fact.mild or not isinstance(value, Function):
            return None
        link = fact.step.holder()
        return hoist(value, editor, link.attribute if link else "")
