from modellint.findings import Fix
from modellint.interpreter import Instance
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.restoring import pass_arguments_again
from modellint.tools.copying.rules.base import CopyingRule, consequence


class ConstructorBlocksRestoring(CopyingRule):
    """An object in the model cannot be rebuilt, because its constructor requires an argument.

    ## Why

    Unpickling and `deepcopy` skip `__init__`, but call `__new__` with no arguments; for a subclass of `OrderedDict`
    they call the class itself. A required parameter there gives `TypeError: Recent.__init__() missing 1 required
    positional argument: 'limit'`. Saving works, so it shows only on loading.

    ## Example

    ```python
    import collections

    import torch
    from torch import nn

    class Recent(collections.OrderedDict):
        def __init__(self, limit):  # breaks: pickle deepcopy
            super().__init__()
            self.limit = limit

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.cache = Recent(8)

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import collections

    import torch
    from torch import nn

    class Recent(collections.OrderedDict):
        def __init__(self, limit=None):
            super().__init__()
            self.limit = limit

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.cache = Recent(8)

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    If the object keeps each required argument in an attribute, a new method passes them again: `__getnewargs__`, which
    is safe, or for an `OrderedDict`, `__reduce__`, which is unsafe because a copy runs `__init__` before it is filled.
    """

    code = "ML316"
    name = "constructor-blocks-restoring"
    targets = ("pickle", "deepcopy")
    sort = Sort.CONSTRUCTOR
    advice = "give its parameters defaults, or define `__reduce__` (for `__new__`, `__getnewargs__` will do)"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        return self.report(
            fact,
            run,
            f"{consequence(fact, run)}: "
            f"restoring {fact.noun} calls its `{fact.detail}` with no arguments ({fact.error}).",
        )

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        return pass_arguments_again(fact.where, editor, fact.value) if isinstance(fact.value, Instance) else None
