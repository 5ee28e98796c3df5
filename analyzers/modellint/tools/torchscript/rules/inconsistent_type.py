import ast
from typing import ClassVar

from modellint.findings import Fix
from modellint.lint.attributes import SAME
from modellint.lint.editor import Editor, NoFix, as_operand
from modellint.syntax.nodes import dotted
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.fixes.declarations import declare, spell
from modellint.tools.torchscript.rules.base import Reasons, ScriptRule

_ONE_TYPE = "use another name, or annotate its first assignment"


class InconsistentType(ScriptRule):
    """A result, variable or attribute has different types on different paths.

    ## Why

    A function has one return type, and a variable keeps its type inside the branches and loops below it: `RuntimeError:
    Previous return statement returned a value of type Tuple[Tensor, Tensor] but this return statement returns a value
    of type Tensor`. After `total = 0`, a tensor added in a loop is turned into an int. That compiles, and fails when
    called: `Cannot input a tensor of dimension other than 0 as a scalar argument`. A total of single numbers works,
    but is returned as a Python number with no gradient. `size or 2` is silently a bool.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self, with_weights=False):
            super().__init__()
            self.with_weights = with_weights

        def forward(self, x):
            weights = x.softmax(1)
            if self.with_weights:
                return x * weights, weights
            return x * weights  # breaks: script

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        with_weights: torch.jit.Final[bool]

        def __init__(self, with_weights=False):
            super().__init__()
            self.with_weights = with_weights

        def forward(self, x):
            weights = x.softmax(1)
            if self.with_weights:
                return x * weights, weights
            return x * weights

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: declares the deciding flag `Final`, or annotates a variable or attribute that starts as None.

    Unsafe: a total starts as a tensor, so it is one even when the loop does not run.
    """

    code = "ML610"
    name = "inconsistent-type"
    reasons: ClassVar[Reasons] = {
        "return-types": (
            "this returns `{second}`, and another path returns `{first}`.",
            "return one type on every path",
        ),
        "return-annotation": (
            "this returns `{second}`, but the function is declared to return `{first}`.",
            "make the two agree",
        ),
        "return-missing": ("not every path returns the `{first}` that is declared.", "end with `return` or `raise`"),
        "variable-annotation": ("`{name}` is declared `{first}`, but it is given `{second}`.", "make the two agree"),
        "unpack-count": ("it cannot unpack `{given}` into these names.", "use one name for each item"),
        "or-gives-bool": (
            "The scripted model computes something else: `or` gives True or False, where Python gives the `{second}`.",
            "use a conditional expression",
        ),
        "tensor-made-number": (
            "The scripted model returns a Python `{first}` with no gradient, where this one returns a tensor: "
            "`{name}` starts as a number, and stays one.",
            "start from a tensor, such as `x.new_zeros(())`",
        ),
        "expression-types": (
            "one side of this expression is `{first}`, and the other `{second}`.",
            "give both one type",
        ),
        "branch-types": ("`{name}` is `{first}` after one branch, and `{second}` after the other.", "give it one type"),
        "variable-type": ("`{name}` is `{first}`, so it cannot become `{second}` in a branch or loop.", _ONE_TYPE),
        "attribute-type": (
            "`self.{name}` is `{first}`, so it cannot become `{second}`.",
            "annotate it in the class body",
        ),
        "number-given-tensor": (
            "The scripted model fails when it is called: `{name}` starts as `{first}`, and cannot hold this tensor.",
            "start from a tensor, such as `torch.zeros_like(x)`",
        ),
    }

    def mend(self, fact: Rejected, editor: Editor) -> Fix | None:
        name, start = fact.words.get("name", ""), fact.causes.get("set")
        optional = f"{fact.words.get('second')} | None"
        if (
            fact.reason == "attribute-type"
            and fact.words["first"] == "None"
            and fact.owner
            and name in fact.owner.attrs
        ):
            declare(editor, fact.owner, name, spell(optional, editor))
            return editor.safe(f"annotate `{name}` as optional {SAME}")
        match fact.reason, start and start.node:
            case "variable-type", ast.Assign(targets=[ast.Name() as target], value=ast.Constant(value=None)):
                editor.replace(target, f"{name}: {spell(optional, editor)}")
                return editor.safe(f"annotate `{name}` as optional {SAME}")
            case "number-given-tensor", ast.Assign(targets=[ast.Name()], value=ast.Constant() as number):
                editor.replace(number, f"{editor.name_for('torch.tensor')}({editor.text(number)})")
                for node in ast.walk(fact.where.piece.tree()[0]):
                    if isinstance(node, ast.AugAssign) and dotted(node.target) == name:
                        _spell_out(node, name, editor)
                return editor.unsafe(f"start `{name}` as a tensor (it is one even when the loop does not run)")
        return None


def _spell_out(node: ast.AugAssign, name: str, editor: Editor) -> None:
    """In place, a tensor of no dimensions cannot grow to the shape of what is added."""
    sign = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}.get(type(node.op))
    if sign is None:
        raise NoFix
    value = editor.text(node.value)
    is_product = sign != "*" and isinstance(node.value, ast.BinOp) and isinstance(node.value.op, (ast.Mult, ast.Div))
    editor.replace(node, f"{name} = {name} {sign} {value if is_product else as_operand(value)}")
