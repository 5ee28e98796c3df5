import ast

from modellint.findings import Fix
from modellint.interpreter import Bound, Function, Where
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor, one_line
from modellint.lint.references import mentions, references
from modellint.lint.rule import Report, Run
from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.facts import Obstacle
from modellint.tools.copying.fixes.hoisting import SAME, add_wraps
from modellint.tools.copying.names import innermost, is_decoration, is_mangled
from modellint.tools.copying.rules.base import CopyingRule, consequence, holding


class UnrestorableMethod(CopyingRule):
    """A stored bound method is not found again when the pickle is loaded.

    ## Why

    A bound method is saved as its object and its function's name, and restored with `getattr`. Saving always works.
    Loading raises `AttributeError: 'Linear' object has no attribute 'centred'` when the class has no such method:
    after `types.MethodType`, for a `__private` method, whose name is mangled, and under a decorator without
    `functools.wraps`. If the class has another method of that name, such as `forward`, the loaded model silently uses
    that one.

    ## Example

    ```python
    import types

    import torch
    from torch import nn

    def residual(net, t):
        return t + net.fc(t)

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = types.MethodType(residual, self)  # breaks: pickle

        def forward(self, x):
            return self.act(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import functools

    import torch
    from torch import nn

    def residual(net, t):
        return t + net.fc(t)

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = functools.partial(residual, self)

        def forward(self, x):
            return self.act(self.fc(x))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: a private method loses one underscore, and a decorator gets `functools.wraps`. Unsafe: `MethodType(function,
    layer)` becomes `partial(function, layer)`, which TorchScript cannot compile.
    """

    code = "ML306"
    name = "unrestorable-method"
    targets = ("pickle",)
    sort = Sort.METHOD
    advice = "define it as an ordinary method of the class, or use `functools.partial(function, layer)`"

    def describe(self, fact: Obstacle, run: Run) -> Report:
        if not fact.error:
            message = (
                "A pickled model silently loads with another method: "
                f"{holding(fact)}, and its class has its own of that name."
            )
            return self.report(fact, run, message)
        return self.report(
            fact,
            run,
            f"{consequence(fact, run)}: {holding(fact)}, which its class does not have under that name ({fact.error}).",
        )

    def fix(self, fact: Obstacle, run: Run, editor: Editor) -> Fix | None:
        function = innermost(fact.value)
        if isinstance(fact.value, Bound) and fact.value.where is not None:
            return _use_partial(fact.value.where, editor)
        if not isinstance(function, Function):
            return None
        if is_mangled(function):
            return _make_protected(function, editor)
        return add_wraps(function, editor) if is_decoration(function) else None


def _use_partial(binding: Where, editor: Editor) -> Fix | None:
    partial = editor.name_for("functools.partial")
    match binding.node:
        case ast.Call(func=ast.Attribute(value=function, attr="__get__"), args=[receiver, *_]):
            parts = ", ".join(one_line(editor.text(part, binding.piece)) for part in (function, receiver))
            editor.replace(binding, f"{partial}({parts})")
        case ast.Call(func=maker, args=[_, _]):
            editor.replace(binding.at(maker), partial)
        case _:
            return None
    return editor.unsafe("bind it with `partial` (same outputs, but TorchScript cannot compile a partial)")


def _make_protected(method: Function, editor: Editor) -> Fix | None:
    cls = method.where.piece.parent
    if (
        cls is None
        or editor.fresh(method.name[1:]) != method.name[1:]
        or mentions(editor.where, f"_{cls.name.lstrip('_')}{method.name}")
    ):
        return None
    editor.replace(method.where.heading(), method.name[1:])
    for use in (use for name in (method.name, f".{method.name}") for use in references(method.where, name, [cls])):
        end = span(use.node)[1]
        editor.replace(use.at(spanning(end - len(method.name), end)), method.name[1:])
    return editor.safe(f"rename it to `{method.name[1:]}` ({SAME})")
