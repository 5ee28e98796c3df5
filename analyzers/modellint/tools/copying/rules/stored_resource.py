from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.state import leave_out
from modellint.tools.copying.rules.base import CopyingRule


class StoredResource(CopyingRule):
    """A lock, file, pool or other resource of the process is kept by the model.

    ## Why

    Locks, events, queues, threads, executors, open files, CSV writers, log handlers, sockets, database connections
    and process groups belong to the running process. `deepcopy` uses the pickle protocol too, so both stop with an
    error such as `TypeError: cannot pickle '_thread.lock' object`.

    Loggers, compiled patterns, random generators and class attributes are fine, and so is whatever `__getstate__` or
    `__reduce__` leaves out.

    ## Example

    ```python
    import threading

    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.guard = threading.Lock()  # breaks: pickle deepcopy

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import threading

    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.guard = threading.Lock()

        def __getstate__(self):
            state = self.__dict__.copy()
            state["guard"] = None
            return state

        def __setstate__(self, state):
            super().__setstate__(state)
            self.guard = threading.Lock()

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Writes `__getstate__` and `__setstate__`, or extends the class's own. Safe when the constructor's expression can
    make an equivalent object again, as for a lock. Unsafe when a copy gets a new, empty object, as for a queue, or
    None, as for a file.
    """

    code = "ML307"
    name = "stored-resource"
    targets = ("pickle", "deepcopy")
    sort = Sort.RESOURCE
    advice = "leave it out in `__getstate__`, and make it again in `__setstate__`"

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        return leave_out(fact, editor)
