import ast
from typing import ClassVar

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint.attributes import SAME
from modellint.lint.editor import Editor
from modellint.models.layers import is_layer
from modellint.tools.torchscript.compiler.heap import layer_name
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.rules.base import Reasons, ScriptRule

_EACH = "make the call inside each branch"


class UntestableValue(ScriptRule):
    """A function, module or optional value is used as a condition.

    ## Why

    In compiled code a function can only be called: even `self.act is not None` gives `RuntimeError: function cannot be
    used as a value`. A module, None or an optional value has no truth: `Could not cast value of type NoneType to bool`.
    For those, `is None` and `is not None` work.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self, project=True):
            super().__init__()
            self.shortcut = nn.Linear(4, 4) if project else None

        def forward(self, x):
            if self.shortcut:  # breaks: script
                x = self.shortcut(x)
            return x

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self, project=True):
            super().__init__()
            self.shortcut = nn.Linear(4, 4) if project else None

        def forward(self, x):
            if self.shortcut is not None:
                x = self.shortcut(x)
            return x

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Compares a module with None by `is not`. Safe, unless it may be an empty container, which is false but not None.
    """

    code = "ML613"
    name = "untestable-value"
    reasons: ClassVar[Reasons] = {
        "function-tested": (
            "`{text}` is a function, which can be called but not tested.",
            "store a module, with `nn.Identity()` for none",
        ),
        "no-truth-value": ("`{text}` is {what}, which is neither true nor false.", "test `{text} is not None`"),
        "tuple-tested": ("`{text}` is a tuple, which is neither true nor false.", "test `len({text}) > 0`"),
        "compared-with-none": ("it cannot compare this with None by `==` or `!=`.", "use `is` or `is not`"),
        "callable-chosen": ("it cannot choose between functions or modules while it runs.", _EACH),
        "function-in-branch": ("`{name}` is a function that a branch chose.", _EACH),
        "functions-in-display": ("a list, tuple or dict cannot hold functions.", "call each by name"),
    }

    def mend(self, fact: Rejected, editor: Editor) -> Fix | None:
        node, parent = fact.where.node, fact.where.enclosing()[0]
        if fact.reason == "compared-with-none" and isinstance(node, ast.Compare):
            editor.replace(
                node, f"{editor.text(node.left)} {'is' if isinstance(node.ops[0], ast.Eq) else 'is not'} None"
            )
            return editor.safe(f"compare by identity {SAME}")
        if fact.reason != "no-truth-value" or not isinstance(node, ast.Attribute) or not _is_condition(fact.where):
            return None
        is_negated = isinstance(parent, ast.UnaryOp)
        code = f"{editor.text(node)} {'is' if is_negated else 'is not'} None"
        editor.replace(parent if is_negated else node, code)
        if is_layer(fact.subject) and not {"Sequential", "ModuleList", "ModuleDict"} & {layer_name(fact.subject)}:
            return editor.safe(f"test `{code}` {SAME}")
        return editor.unsafe(f"test `{code}` (an empty container or a zero now counts as present)")


def _is_condition(where: Where) -> bool:
    """In `a or b` outside a test, the operand is also the result."""
    inner = where.node
    for outer in where.enclosing():
        if not isinstance(outer, (ast.BoolOp, ast.UnaryOp)):
            return getattr(outer, "test", None) is inner
        inner = outer
    return False
