import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.references import assignments
from modellint.lint.rule import Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import SAME
from modellint.tools.copying.fixes.scopes import assigned_attribute, is_defined_above, locals_used, own_method
from modellint.tools.copying.rules.base import CopyingRule


class StoredPythonModule(CopyingRule):
    """A Python module, such as `F` or a config file, is kept by the model.

    ## Why

    A module object has no saved form: `TypeError: cannot pickle 'module' object`. Its functions and values pickle
    well, and so does a class attribute, which is not part of an instance.

    ## Example

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.ops = F  # breaks: pickle deepcopy

        def forward(self, x):
            return self.ops.relu(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return F.relu(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: a module that the constructor always takes from an import becomes a class attribute of the same name.
    """

    code = "ML309"
    name = "stored-python-module"
    targets = ("pickle", "deepcopy")
    sort = Sort.MODULE
    advice = "use the imported name where it is needed, or copy the values that the model uses"

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        store = fact.step.store
        if store is None:
            return None
        (name, value), (cls, method) = assigned_attribute(store), own_method(store)
        is_fixed = method.name == "__init__" and store.node in method.body and name not in cls.bindings
        if not is_fixed or locals_used(store.at(value)) or not is_defined_above(store, value):
            return None
        if not isinstance(value, (ast.Name, ast.Attribute)) or len(assignments(store, f".{name}", [cls])) > 1:
            return None
        if method.decorator_list or len(method.body) == 1:
            return None
        editor.insert_before(store.at(method), f"{name} = {editor.text(value, store.piece)}\n")
        editor.remove(store)
        return editor.safe(f"make `{name}` a class attribute ({SAME})")
