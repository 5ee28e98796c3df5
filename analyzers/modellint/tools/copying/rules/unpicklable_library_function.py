import ast

from modellint.findings import Fix
from modellint.interpreter import External
from modellint.lint.editor import Editor
from modellint.lint.references import references
from modellint.lint.rule import Report, Run
from modellint.syntax.nodes import dotted
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import SAME
from modellint.tools.copying.fixes.scopes import locals_used
from modellint.tools.copying.rules.base import CopyingRule, consequence, holding
from modellint.tools.copying.spelling import stored_expression


class UnpicklableLibraryFunction(CopyingRule):
    """One of the few torch functions that do not pickle is kept by the model.

    ## Why

    Most functions of torch pickle by name. Every `F.*max_pool*`, `torch.unique` and the deprecated initialisers are
    closures made at import, so they stop with `AttributeError: Can't pickle local object
    'boolean_dispatch.<locals>.fn'`. Operators under `torch.ops.aten` raise a `RuntimeError`.

    ## Example

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.pool = F.max_pool1d  # breaks: pickle

        def forward(self, x):
            return self.pool(self.fc(x), 2)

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
            self.pool = nn.MaxPool1d(2)

        def forward(self, x):
            return self.pool(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: a module-level function that passes its arguments on is stored instead. Unsafe for `torch.ops`, which
    TorchScript accepts as an attribute while it rejects that function.
    """

    code = "ML305"
    name = "unpicklable-library-function"
    targets = ("pickle",)
    sort = Sort.LIBRARY_FUNCTION
    advice = "use the matching layer, or call it from a module-level function of your own"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        return self.report(
            fact, run, f"{consequence(fact, run)}: {holding(fact)}, which has no importable name ({fact.error})."
        )

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        where = fact.where
        node = stored_expression(where) or where.node
        if (
            not isinstance(fact.value, External)
            or not isinstance(node, (ast.Attribute, ast.Name))
            or locals_used(where.at(node))
        ):
            return None
        code = editor.text(node, where.piece)
        if any(
            isinstance(outer, ast.Compare) for use in references(where, dotted(node)) for outer in use.enclosing()[:2]
        ):
            return None  # The new function would not be equal to it.
        name = editor.fresh(f"_{fact.value.name.removesuffix('.default').rpartition('.')[2]}")
        editor.add_top_level(f"def {name}(*args, **kwargs):\n    return {code}(*args, **kwargs)", where.piece)
        editor.replace(where.at(node), name)
        if fact.value.name.startswith("torch.ops."):
            return editor.unsafe(
                f"call it through `{name}` (same outputs, but TorchScript cannot compile that function)"
            )
        return editor.safe(f"call it through the module-level function `{name}` ({SAME})")
