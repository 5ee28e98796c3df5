import ast
from typing import ClassVar

from modellint.findings import Fix
from modellint.lint.attributes import SAME, self_attribute
from modellint.lint.editor import Editor
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.rules.base import Reasons, ScriptRule


class ArgumentType(ScriptRule):
    """An argument of another type than its parameter, such as an int for a float.

    ## Why

    TorchScript converts no argument: `RuntimeError: Expected a value of type 'float' for argument 'p' but instead found
    type 'int'`. This is true of `nn.Dropout(0)`, `F.normalize(x, p=2)` and `F.interpolate(x, scale_factor=2)`. An
    optional value must first be tested against None, in a local variable.

    ## Example

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return F.normalize(x, p=2, dim=1)  # breaks: script

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return F.normalize(x, p=2.0, dim=1)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: an int literal becomes a float, and an int attribute goes through `float()`.
    """

    code = "ML604"
    name = "argument-type"
    reasons: ClassVar[Reasons] = {
        "int-for-float": ("`{name}` must be a float, and it is given an int.", "pass a float"),
        "argument-type": ("`{name}` is declared `{wanted}`, but it is given `{given}`.", "make the two agree"),
        "default-type": ("`{name}` is declared `{wanted}`, but its default is `{given}`.", "make the two agree"),
        "input-type": (
            "The scripted model fails when it is called: it takes `{name}` for `{wanted}`, and is given `{given}`.",
            "annotate the parameter with the type that it is given",
        ),
        "layer-input": ("`{name}` takes a tensor, but it is given `{given}`.", "write a module with a typed `forward`"),
        "too-many-arguments": ("a compiled `nn.{name}` takes one argument.", "write a module that takes them all"),
        "maybe-none": (
            "`{text}` may be None.",
            "test it with `is not None` first; copy an attribute to a local for that",
        ),
    }

    def mend(self, fact: Rejected, editor: Editor) -> Fix | None:
        if fact.reason != "int-for-float":
            return None
        match node := fact.where.node:
            case ast.Constant(value=int(number)):
                code = f"{number}.0"
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
                code = f"-{number}.0"
            case _ if self_attribute(node):
                code = f"float({editor.text(node)})"
            case _:
                return None
        editor.replace(node, code)
        return editor.safe(f"pass `{code}` {SAME}")
