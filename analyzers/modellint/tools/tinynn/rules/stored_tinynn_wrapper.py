import ast

from modellint.findings import Fix
from modellint.libraries.torch.names import short_name
from modellint.lint.activations import LAYERS
from modellint.lint.attributes import SAME, can_become_layer
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.tinynn.mode import StoredWrapper


class StoredTinynnWrapper(Rule[StoredWrapper]):
    """A function that was stored under `import_patcher()` is pickled.

    ## Why

    Under `import_patcher()`, `F.gelu` is a local wrapper of TinyNN's. That is what lets TinyNN trace it, but a model
    that keeps it no longer pickles: `AttributeError: Can't pickle local object 'new_func_gen.<locals>.new_func'`.

    Measured with TinyNN cddc412. No package registry has TinyNN, so the tests do not rerun it.

    ## Example

    ```python
    # needs: tinynn
    import pickle
    import torch
    import torch.nn.functional as F
    from torch import nn
    from tinynn.graph.tracer import import_patcher

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = F.gelu  # breaks: pickle

        def forward(self, x):
            return self.act(self.fc(x))

    def scenario():
        with import_patcher():
            model = Net()
        pickle.dumps(model)
    ```

    ## Use instead

    ```python
    # needs: tinynn
    import pickle
    import torch
    from torch import nn
    from tinynn.graph.tracer import import_patcher

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = nn.GELU()

        def forward(self, x):
            return self.act(self.fc(x))

    def scenario():
        with import_patcher():
            model = Net()
        pickle.dumps(model)
    ```

    ## Fix

    Safe: a stored activation becomes the matching layer, which needs no patcher.
    """

    code = "ML832"
    name = "stored-tinynn-wrapper"
    targets = ("pickle",)
    fact = StoredWrapper

    def check(self, fact: StoredWrapper, run: Run) -> Report | None:
        message = (
            f"Pickling fails: under `import_patcher()`, `{short_name(fact.name)}` is a local function of TinyNN's."
        )
        return Report(message, advice="store an `nn` layer, or save only the `state_dict()`")

    def fix(self, fact: StoredWrapper, run: Run, editor: Editor) -> Fix | None:
        value = getattr(fact.where.node, "value", None)
        if editor.where is not fact.where or not isinstance(value, ast.Attribute) or fact.name not in LAYERS:
            return None
        if not fact.name.endswith(f".{value.attr}") or not can_become_layer(fact.where, fact.attribute):
            return None
        editor.replace(value, code := f"{editor.name_for(f'torch.nn.{LAYERS[fact.name]}')}()")
        return editor.safe(f"use `{code}` {SAME}")
