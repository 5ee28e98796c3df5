import ast

from modellint.findings import Fix
from modellint.interpreter import Frame, Where
from modellint.interpreter.python.wrappers import Wrapped
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.scopes import assigned_attribute, is_defined_above, locals_used, own_method
from modellint.tools.copying.rules.base import CopyingRule, consequence, holding


class RewrappedFunction(CopyingRule):
    """The model keeps a function that a decorator was applied to by hand.

    ## Why

    `lru_cache(8)(self.window)`, `torch.no_grad()(self.step)`, `torch.vmap(f)` and any wrapper made with
    `functools.wraps` bear the name of the function inside. `pickle` looks that name up, finds the unwrapped function,
    and stops with `PicklingError: Can't pickle <function Net.frozen>: it's not the same object as model.Net.frozen`.
    With `@`, the wrapper takes the function's place, and all is well.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = torch.no_grad()(self.frozen)  # breaks: pickle

        def frozen(self, t):
            return self.fc(t)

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
            self.act = self.frozen

        @torch.no_grad()
        def frozen(self, t):
            return self.fc(t)

        def forward(self, x):
            return self.act(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: the decorator moves to the method's definition. It then applies to every call of that method, and a cache
    is shared by all instances and keeps them alive.
    """

    code = "ML318"
    name = "rewrapped-function"
    targets = ("pickle",)
    sort = Sort.WRAPPER
    advice = "apply the decorator with `@`, where the function is defined"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        return self.report(
            fact,
            run,
            f"{consequence(fact, run)}: {holding(fact)}, and its name leads to another object ({fact.error}).",
        )

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        return decorate_method(fact.value, editor) if isinstance(fact.value, Wrapped) else None


def decorate_method(wrapped: Wrapped, editor: Editor) -> Fix | None:
    """`self.a = decorator(self.b)` becomes `@decorator` on `b`."""
    where = wrapped.where
    cls, _ = own_method(where)
    match where.node:
        case ast.Call(func=decorator, args=[ast.Attribute(value=ast.Name(id="self"), attr=name)], keywords=[]):
            pieces = cls.bindings.get(name, [])
        case _:
            return None
    method = pieces[0].tree()[0] if len(pieces) == 1 and pieces[0].tree() else None
    if (
        not isinstance(method, ast.FunctionDef)
        or method.decorator_list
        or "vmap" in wrapped.wrapper
        or ".func." in wrapped.wrapper
    ):
        return None
    if locals_used(where.at(decorator)) or not is_defined_above(where, decorator):
        return None
    editor.insert_before(
        Where(Frame(where.frame.namespace, pieces[0], {}), method), f"@{one_line(editor.text(decorator, where.piece))}"
    )
    statement = where.at(where.statement())
    if assigned_attribute(statement) == (name, where.node) and statement.node in own_method(where)[1].body:
        editor.remove(statement)
    else:
        editor.replace(where, f"self.{name}")
    return editor.unsafe(f"decorate `{name}` in the class (that applies to all its calls, on all instances)")
