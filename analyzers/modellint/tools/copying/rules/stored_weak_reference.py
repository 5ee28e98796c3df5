import ast
from dataclasses import replace

from modellint.findings import Fix
from modellint.interpreter.python.wrappers import WeakReference
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Run
from modellint.tools.copying.catalog import Renewal, Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import SAME
from modellint.tools.copying.fixes.scopes import all_reads, assigned_attribute
from modellint.tools.copying.fixes.state import leave_out
from modellint.tools.copying.rules.base import CopyingRule, holder


class StoredWeakReference(CopyingRule):
    """A weak reference is kept by the model.

    ## Why

    `pickle` stops with `TypeError: cannot pickle 'weakref.ReferenceType' object`. `deepcopy` raises nothing and
    shares the reference, so the copy's child still points at the original parent and computes with its weights. Weak
    dictionaries and sets do not pickle either, and nor does the handle that Paddle returns for a hook.

    ## Example

    ```python
    import weakref

    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.tied = weakref.ref(self.fc)  # breaks: pickle deepcopy

        def forward(self, x):
            return self.tied()(x)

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
            self.tied = [self.fc]  # A list keeps it from being registered twice.

        def forward(self, x):
            return self.tied[0](x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    `weakref.ref(parent)` becomes `[parent]`, and each call of it `[0]`, when all its uses are in the class. That is
    unsafe for a public attribute, which other files may call. Other weak objects are left out by `__getstate__`,
    which is unsafe.
    """

    code = "ML310"
    name = "stored-weak-reference"
    targets = ("pickle", "deepcopy")
    sort = Sort.WEAK_REFERENCE
    advice = (
        "hold it in a list, as in `[parent]`, which keeps it from becoming a child; or leave it out in `__getstate__`"
    )

    def describe(self, fact: Obstacle, run: Run) -> Report:
        if fact.error:
            return super().describe(fact, run)
        return self.report(
            fact, run, f"A deep copy silently {fact.detail}: copies share the weak reference in {holder(fact)}."
        )

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        store = fact.step.store
        if isinstance(fact.value, WeakReference):
            fact = replace(fact, renewal=Renewal.EMPTY)
        if fact.value.type_name() != "weakref.ref" or store is None:
            return leave_out(fact, editor)
        name, value = assigned_attribute(store)
        if value is not fact.where.node or not isinstance(value, ast.Call) or len(value.args) != 1:
            return None
        for use, parent in all_reads(store):
            if not isinstance(parent, ast.Call) or parent.func is not use.node:
                return None
            editor.replace(use.at(parent), f"self.{name}[0]")
        editor.replace(store.at(value), f"[{one_line(editor.text(value.args[0], store.piece))}]")
        if name.startswith("_"):
            return editor.safe(f"hold it in a list ({SAME})")
        return editor.unsafe(f"hold it in a list (code in other files must read `{name}[0]`, not `{name}()`)")
