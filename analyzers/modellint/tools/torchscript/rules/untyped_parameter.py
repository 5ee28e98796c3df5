import ast
import re
from typing import ClassVar

from modellint.findings import Fix
from modellint.interpreter.where import span, spanning
from modellint.lint.attributes import SAME
from modellint.lint.editor import Editor
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.fixes.declarations import spell
from modellint.tools.torchscript.rules.base import Reasons, ScriptRule

_ANNOTATE = "write `{name}: {annotation}`"
_EQUALS = re.compile(r"[ \t]*=[ \t]*")


class UntypedParameter(ScriptRule):
    """A parameter that is no tensor and has no annotation that says so.

    ## Why

    TorchScript takes every parameter without an annotation for a tensor: `RuntimeError: Expected a value of type
    'Tensor (inferred)' for argument 'axis' but instead found type 'int'`. `mask=None` is a tensor too, so a call that
    leaves it out fails with `Unsupported value kind: Tensor`. An empty `[]` or `{}` likewise holds only tensors.

    Passed on to an operator, it gives `RuntimeError: Arguments for call are not valid`.

    ## Example

    ```python
    import torch
    from torch import nn

    def centre(values, axis):  # breaks: script
        return values - values.mean(axis, keepdim=True)

    class Net(nn.Module):
        def forward(self, x):
            return centre(x, 1)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def centre(values, axis: int):
        return values - values.mean(axis, keepdim=True)

    class Net(nn.Module):
        def forward(self, x):
            return centre(x, 1)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: adds the annotation, taken from the default or the argument.
    """

    code = "ML603"
    name = "untyped-parameter"
    reasons: ClassVar[Reasons] = {
        "untyped-argument": ("`{name}` has no annotation, so it is a tensor, but it is given `{given}`.", _ANNOTATE),
        "untyped-default": ("`{name}` has no annotation, so it is a tensor, but its default is `{given}`.", _ANNOTATE),
        "untyped-list": ("`{name}` has no annotation, so it is a tensor, but `{callee}` needs a list.", _ANNOTATE),
        "none-default": ("`{name}` is declared `{wanted}`, but its default is None.", _ANNOTATE),
        "implicit-optional": ("`{name}` is a tensor that cannot be None, but a call leaves it out.", _ANNOTATE),
        "omitted-tensor": (
            "The scripted model fails when it is called without `{name}`, which it takes to be never None.",
            _ANNOTATE,
        ),
        "untyped-container": ("`{name}` starts empty with no annotation, so it can hold only tensors.", _ANNOTATE),
    }

    def mend(self, fact: Rejected, editor: Editor) -> Fix | None:
        node, annotation = fact.where.node, spell(fact.words["annotation"], editor)
        typed = f"{fact.words['name']}: {annotation}"
        if isinstance(node, ast.Assign):
            editor.replace(node.targets[0], typed)
        else:
            start, end = span(node)
            equals = _EQUALS.match(fact.where.piece.text, end)
            editor.replace(spanning(start, equals.end() if equals else end), f"{typed} = " if equals else typed)
        return editor.safe(f"write `{typed}` {SAME}")
