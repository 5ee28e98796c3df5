from modellint.findings import Fix
from modellint.interpreter import Function
from modellint.lint.editor import Editor
from modellint.lint.rule import Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import hoist
from modellint.tools.copying.rules.base import CopyingRule


class StoredLocalFunction(CopyingRule):
    """A function defined inside another is kept by the model.

    ## Why

    `pickle` saves a function by name, and nothing can import a nested one: `AttributeError: Can't pickle local object
    'Net.__init__.<locals>.squash'`. Hooks are part of the model, so one that a script registers breaks every save
    until its handle is removed. A decorator without `functools.wraps` has the same effect on a module-level function.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

            def squash(t):  # breaks: pickle
                return t.tanh()

            self.act = squash

        def forward(self, x):
            return self.act(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def squash(t):
        return t.tanh()

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = squash

        def forward(self, x):
            return self.act(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: it moves to module level, or becomes a method if it uses `self`, and what it captures is passed by
    `functools.partial`. A decorator's wrapper gets `functools.wraps`. There is no fix when it uses `nonlocal`, or
    when a captured variable changes later. It is unsafe when TorchScript could compile the function, and cannot compile
    the partial.
    """

    code = "ML302"
    name = "stored-local-function"
    targets = ("pickle",)
    sort = Sort.LOCAL_FUNCTION
    advice = "move it to module level, and pass what it captures with `functools.partial`"

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        return hoist(fact.value, editor) if isinstance(fact.value, Function) else None
