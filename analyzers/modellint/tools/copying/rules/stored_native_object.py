import ast

from modellint.findings import Fix
from modellint.interpreter.objects import Opaque
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.scopes import all_reads, assigned_attribute, locals_used
from modellint.tools.copying.fixes.state import leave_out
from modellint.tools.copying.rules.base import CopyingRule


class StoredNativeObject(CopyingRule):
    """A helper object of the framework that has no saved form is kept by the model.

    ## Why

    `torch.finfo`, `torch.iinfo` and Paddle's places are written in C++ and do not take part in the pickle protocol:
    `TypeError: cannot pickle 'torch.finfo' object`. Their numbers do, as do dtypes and torch's devices. A Paddle
    optimizer holds a lambda, so it can be deep-copied but not pickled.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.limits = torch.finfo(torch.float32)  # breaks: pickle deepcopy

        def forward(self, x):
            return self.fc(x).clamp(min=self.limits.eps)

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
            self.eps = torch.finfo(torch.float32).eps

        def forward(self, x):
            return self.fc(x).clamp(min=self.eps)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Writes `__getstate__` and `__setstate__`, which is safe when the constructor's expression can make the object
    again, and unsafe when a copy gets None. Failing that for `finfo` and `iinfo`, the fields that the file reads are
    kept in a `SimpleNamespace`, which is unsafe for other readers.
    """

    code = "ML311"
    name = "stored-native-object"
    targets = ("pickle", "deepcopy")
    sort = Sort.NATIVE
    advice = "keep only the plain values that the model needs, or leave it out in `__getstate__`"

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        store, node = fact.step.store, fact.where.node
        maker = fact.value.name if isinstance(fact.value, Opaque) else ""
        if maker == "types.MappingProxyType" and isinstance(node, ast.Call):
            editor.replace(fact.where.at(node.func), "dict")
            return editor.unsafe("store a copy of the dict (it can be changed, and does not follow the original)")
        if store is None or not maker.endswith((".finfo", ".iinfo")) or locals_used(store) <= {"self"}:
            return leave_out(fact, editor)
        name, value = assigned_attribute(store)
        parents = [parent for _, parent in all_reads(store)]
        fields = list(dict.fromkeys(parent.attr for parent in parents if isinstance(parent, ast.Attribute)))
        if (
            value is not fact.where.node
            or not parents
            or not all(isinstance(parent, ast.Attribute) for parent in parents)
        ):
            return None
        code = one_line(editor.text(value, store.piece))
        arguments = ", ".join(f"{field}={code}.{field}" for field in fields)
        editor.replace(store.at(value), f"{editor.name_for('types.SimpleNamespace')}({arguments})")
        return editor.unsafe(f"keep only its numbers (`{name}` then has no field but {', '.join(fields)})")
