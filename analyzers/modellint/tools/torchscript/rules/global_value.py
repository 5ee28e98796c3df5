import ast
from typing import ClassVar

from modellint.findings import Fix
from modellint.interpreter import Const
from modellint.lint.attributes import fresh_attribute, own_class
from modellint.lint.editor import Editor
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.rules.base import Reasons, ScriptRule


class GlobalValue(ScriptRule):
    """Compiled code reads a global or captured variable.

    ## Why

    Compiled code can name global functions, classes and modules, but no values: `RuntimeError: python value of type
    'float' cannot be used as a value. Perhaps it is a closed over global variable?` `math.pi` is fine, and so is a
    global used as a parameter's default. Under `@torch.no_grad()` no global name is found at all, `torch` included,
    because TorchScript looks in the decorator's module.

    ## Example

    ```python
    import torch
    from torch import nn

    EPS = 1e-5

    class Net(nn.Module):
        def forward(self, x):
            return x / (x.abs().sum() + EPS)  # breaks: script

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    EPS = 1e-5

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.eps = EPS

        def forward(self, x):
            return x / (x.abs().sum() + self.eps)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: a method's constant is copied to an attribute in `__init__`, so later changes to the global are not seen.
    """

    code = "ML608"
    name = "global-value"
    reasons: ClassVar[Reasons] = {
        "global-value": (
            "it cannot read the global `{name}`.",
            "keep it in an attribute, or make it a parameter's default",
        ),
        "captured-value": ("it cannot read `{name}`, which this function captures.", "use a module that holds it"),
        "undefined-name": ("`{name}` is not defined, and it compiles lines that never run too.", "import or define it"),
        "global-partial": ("it cannot call the partial `{text}`.", "write a function with `def`"),
        "hidden-globals": (
            "under this decorator it cannot find global names, such as `{name}`.",
            "use `with torch.no_grad():` inside the function",
        ),
    }

    def mend(self, fact: Rejected, editor: Editor) -> Fix | None:
        node, cls = fact.where.node, own_class(fact.where)
        is_constant = isinstance(fact.subject, Const) and fact.subject.value is not None
        if fact.reason != "global-value" or not is_constant or not isinstance(node, ast.Name) or fact.owner is None:
            return None
        name = fresh_attribute(editor, fact.owner, node.id.lower().strip("_"))
        editor.add_attribute(cls, name, node.id)
        for use in ast.walk(ast.Module(fact.where.piece.tree()[0].body, [])):  # type: ignore[attr-defined]
            if isinstance(use, ast.Name) and use.id == node.id:
                editor.replace(use, f"self.{name}")
        return editor.unsafe(
            f"keep it in `self.{name}` (same outputs and keys; later changes to `{node.id}` are not seen)"
        )
