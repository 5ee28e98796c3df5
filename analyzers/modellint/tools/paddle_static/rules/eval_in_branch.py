import ast
import re

from modellint.findings import Fix
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.facts import HiddenLocal
from modellint.tools.paddle_static.graph_values import STOPS

_OWNER = re.compile(r"(?:\w+\.)+")
_CALL = re.compile(r"\([\w., =]*\)")


class EvalInBranch(Rule[HiddenLocal]):
    """`eval` names a local inside a branch or loop.

    ## Why

    Paddle moves each side of every `if`, and the body of every loop, into a function of its own. That function captures
    only the variables that its code names, and a name inside a string is not one: `NameError: name 'y' is not defined`.
    What follows an `if` that returns counts as its other side. An `eval` outside all branches works, and so does one in
    a branch that also reads or assigns the variable.

    ## Example

    ```python
    import paddle
    import paddle.nn.functional as F
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = "relu"

        def forward(self, x):
            y = self.fc(x)
            if self.act is not None:
                return eval(f"F.{self.act}(y)")  # breaks: to-static
            return y

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Use instead

    ```python
    import paddle
    import paddle.nn.functional as F
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.act = "relu"

        def forward(self, x):
            y = self.fc(x)
            if self.act is not None:
                return getattr(F, self.act)(y)
            return y

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Unsafe: `eval(f"F.{name}(y)")` and its other spellings become `getattr(F, name)(y)`, for which `name` must be a
    plain name.
    """

    code = "ML713"
    name = "eval-in-branch"
    targets = ("to-static",)
    fact = HiddenLocal

    def check(self, fact: HiddenLocal, run: Run) -> Report | None:
        return Report(
            f"{STOPS} with NameError: this code is moved into a function of its own, "
            f"where `eval` cannot see `{fact.name}`.",
            causes=[(fact.block, "this starts the branch or loop")],
            advice=f"look the function up with `getattr`, and pass `{fact.name}` outside the string",
        )

    def fix(self, fact: HiddenLocal, run: Run, editor: Editor) -> Fix | None:
        call = fact.where.node
        if editor.where is not fact.where or not isinstance(call, ast.Call):
            return None
        match _parts(call.args[0]):
            case [str(before), ast.expr() as name, str(after)] if _OWNER.fullmatch(before) and _CALL.fullmatch(after):
                editor.replace(call, f"getattr({before[:-1]}, {one_line(editor.text(name))}){after}")
                return editor.unsafe(
                    "use `getattr` (same outputs and keys, as long as the name has no dots or arguments)"
                )
        return None


def _parts(text: ast.expr) -> list[str | ast.expr]:
    """The literal pieces and the holes of a string that is being built."""
    match text:
        case ast.Constant(value=str(literal)):
            return [literal]
        case ast.JoinedStr(values=values):
            return [part for value in values for part in _parts(value)]
        case ast.FormattedValue(value=value, format_spec=None):
            return [value]
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _parts(left) + _parts(right)
        case ast.BinOp(left=ast.Constant(value=str(template)), op=ast.Mod(), right=value):
            before, _, after = template.partition("%s")
            return [before, value, after]
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(template)), attr="format"), args=[value]):
            before, _, after = template.replace("{0}", "{}").partition("{}")
            return [before, value, after]
    return [text]
