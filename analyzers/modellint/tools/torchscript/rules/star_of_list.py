import ast
from typing import ClassVar

from modellint.findings import Fix
from modellint.interpreter.where import span, spanning
from modellint.lint.attributes import SAME
from modellint.lint.editor import Editor
from modellint.lint.queries import is_shape
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.rules.base import Reasons, ScriptRule

_TAKE_SIZES = frozenset(
    {
        "empty",
        "expand",
        "new_empty",
        "new_ones",
        "new_zeros",
        "ones",
        "permute",
        "rand",
        "randn",
        "repeat",
        "reshape",
        "view",
        "zeros",
    }
)


class StarOfList(ScriptRule):
    """`*` on a shape or another list.

    ## Why

    In compiled code a shape is a list, whose length is not known while compiling: `RuntimeError: cannot statically
    infer the expected size of a list in this context`. `*` works on a tuple, and `b, c = x.shape` works too.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            shape = x.shape
            return x.flatten().softmax(0).view(*shape)  # breaks: script fx

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            shape = x.shape
            return x.flatten().softmax(0).view(shape)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: `view(*shape)` becomes `view(shape)`, and likewise for `reshape`, `expand`, `zeros` and the like.

    Safe: `view(*x.shape[:-1], n)` becomes `view(x.shape[:-1] + (n,))`. FX, which the star stopped too, then traces it,
    but FX quantization fails on that sum.
    """

    code = "ML611"
    name = "star-of-list"
    reasons: ClassVar[Reasons] = {
        "star-of-list": (
            "it cannot expand `{text}`, since it does not know the length.",
            "pass the list itself, or index it",
        )
    }

    def mend(self, fact: Rejected, editor: Editor) -> Fix | None:
        star, call = fact.where.node, fact.where.enclosing()[0]
        if not (isinstance(star, ast.Starred) and isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
            return None
        if call.func.attr not in _TAKE_SIZES or call.args[0] is not star:
            return None
        sizes, others = editor.text(star.value), call.args[1:]
        if fact.words.get("kind") == "range":
            sizes = f"list({sizes})"
        if not others:
            editor.replace(star, sizes)
            return editor.safe(f"pass `{sizes}` itself {SAME}")
        if any(isinstance(other, ast.Starred) for other in others) or not is_shape(star.value):
            return None
        rest = ", ".join(map(editor.text, others)) + "," * (len(others) == 1)
        editor.replace(spanning(span(star)[0], span(others[-1])[1]), f"{sizes} + ({rest})")
        return editor.safe("add the sizes as a tuple (same outputs and keys; FX quantization fails on such a sum)")
