import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import SAME
from modellint.tools.copying.rules.base import CopyingRule, consequence


class GetattrBreaksCopying(CopyingRule):
    """The `__getattr__` of an object in the model derails the copy protocol.

    ## Why

    `deepcopy` asks an object for `__deepcopy__`, and both it and `pickle` ask a new, still empty object for
    `__setstate__`. They expect `AttributeError`. A `__getattr__` that looks the name up in a dict raises `KeyError:
    '__deepcopy__'`. One that forwards to an attribute, which the empty object lacks, ends in `RecursionError`. One
    that answers None gets that None called.

    A layer whose `__getattr__` tries `super()` first is fine.

    ## Example

    ```python
    import torch
    from torch import nn

    class Options(dict):
        def __getattr__(self, name):  # breaks: deepcopy
            return self[name]

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.options = Options(width=4)

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Options(dict):
        def __getattr__(self, name):
            if name.startswith("__"):
                raise AttributeError(name)
            return self[name]

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.options = Options(width=4)

        def forward(self, x):
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: `__getattr__` first raises `AttributeError` for names that start with two underscores.
    """

    code = "ML315"
    name = "getattr-breaks-copying"
    targets = ("pickle", "deepcopy")
    sort = Sort.GETATTR
    advice = "raise `AttributeError` for names that start with two underscores"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        subject = "a new, empty object" if fact.detail == "__setstate__" else "it"
        return self.report(
            fact,
            run,
            f"{consequence(fact, run)}: "
            f"the `__getattr__` of {fact.noun} fails when {subject} is asked for `{fact.detail}` ({fact.error}).",
        )

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        where = fact.where
        match where.statement():
            case ast.FunctionDef(name="__getattr__", args=ast.arguments(args=[_, key]), body=[first, *_]):
                editor.insert_before(where.at(first), _guard(key.arg))
            case ast.Assign(value=ast.Attribute(attr="__getitem__")) as statement:
                body = "\n".join([_guard("name"), "return self[name]"]).replace("\n", "\n    ")
                editor.replace(where.at(statement), f"def __getattr__(self, name):\n    {body}")
            case _:
                return None
        return editor.safe(f"raise AttributeError for special names ({SAME})")


def _guard(name: str) -> str:
    return f'if {name}.startswith("__"):\n    raise AttributeError({name})'
