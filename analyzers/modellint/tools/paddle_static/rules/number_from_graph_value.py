import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, as_operand, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.models.tensors import Kind
from modellint.tools.paddle_static.facts import NumberUse
from modellint.tools.paddle_static.graph_values import STOPS, what_it_is
from modellint.tools.paddle_static.syntax import parent

_USERS = {"repeat": "repeating a list", "format": "a format specification", "pad": "padding only the last axes"}
_SHARED = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tanh", "isnan", "isinf")


class NumberFromGraphValue(Rule[NumberUse]):
    """`math`, `round` or a list repetition needs the number in a tensor.

    ## Why

    Paddle rewrites `float(t)` and `int(t)` into casts, and `t.item()` gives a graph value, so arithmetic on them
    converts. None of them is a Python number, and nor is a dynamic size. `math` functions raise `TypeError:
    float(Tensor) is not supported in static graph mode`, and `round` raises `TypeError: type
    paddle.base.libpaddle.pir.Value doesn't define __round__ method`. The `value` of `F.pad` must be a number too,
    unless every axis is listed: `TypeError: (InvalidType) pad3d(): argument (position 4) must be double`.

    ## Example

    ```python
    import math
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            hidden = self.fc(x)
            return hidden / math.sqrt(hidden.square().mean())  # breaks: to-static

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Use instead

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            hidden = self.fc(x)
            return hidden / paddle.sqrt(hidden.square().mean())

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Safe: `math.sqrt(n)` of a size becomes `n ** 0.5`. Unsafe: a `math` function of a tensor becomes Paddle's function
    of that name. The result is then a tensor, and gradients flow through it.
    """

    code = "ML705"
    name = "number-from-graph-value"
    targets = ("to-static",)
    fact = NumberUse

    def check(self, fact: NumberUse, run: Run) -> Report | None:
        user = _USERS.get(fact.how, f"`{fact.how}`")
        message = f"{STOPS}: {user} needs a Python number, and {what_it_is(fact.tensor)} has no value yet."
        return Report(message, causes=[fact.tensor.source], advice="use Paddle operations, or plain arithmetic")

    def fix(self, fact: NumberUse, run: Run, editor: Editor) -> Fix | None:
        call, name = fact.where.node, fact.how.removeprefix("math.")
        if (
            editor.where is not fact.where
            or not isinstance(call, ast.Call)
            or len(call.args) != 1
            or name not in _SHARED
        ):
            return None
        argument = call.args[0]
        if fact.tensor.kind is Kind.SIZE:
            if name != "sqrt":
                return None
            code = f"{as_operand(one_line(editor.text(argument)))} ** 0.5"
            holder = parent(fact.where)
            binds_tighter = isinstance(holder, ast.Attribute) or isinstance(getattr(holder, "op", None), ast.Pow)
            editor.replace(call, f"({code})" if binds_tighter else code)
            return editor.safe(f"use `{code}` (same outputs, same checkpoint keys)")
        match argument:
            case (
                ast.Call(func=ast.Attribute(attr="item", value=tensor))
                | ast.Call(func=ast.Name(id="float"), args=[tensor])
            ):
                editor.replace(argument, editor.text(tensor))
            case _ if fact.tensor.kind is not Kind.TENSOR:
                return None
        editor.replace(call.func, editor.name_for(f"paddle.{name}"))
        return editor.unsafe(f"use `paddle.{name}` (same outputs and keys, but gradients now flow through it)")
