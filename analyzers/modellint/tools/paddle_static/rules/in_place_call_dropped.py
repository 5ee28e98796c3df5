import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.facts import DroppedUpdate
from modellint.tools.tracing.fixes import operations


class InPlaceCallDropped(Rule[DroppedUpdate]):
    """An in-place call such as `y.add_(x)`, whose result is not assigned.

    ## Why

    In converted code `add_`, `scale_`, `F.relu_` and the like compute a new value and leave their tensor as it was.
    Paddle only warns: `In static graph mode, add_() is the same as add() and does not perform inplace operation`. The
    exported model goes on with the old values. On a view it raises `ValueError` instead. `y += x` works.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            y = self.fc(x)
            y.add_(x)  # breaks: to-static
            return y

    def build():
        return Net(), [(paddle.ones([2, 4]),)]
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
            y = self.fc(x)
            y = y.add(x)
            return y

    def build():
        return Net(), [(paddle.ones([2, 4]),)]
    ```

    ## Fix

    Unsafe: `y.add_(x)` becomes `y = y.add(x)`. Checkpoint keys stay the same. Outputs do too, unless the tensor has a
    second name.
    """

    code = "ML716"
    name = "in-place-call-dropped"
    targets = ("to-static",)
    fact = DroppedUpdate

    def check(self, fact: DroppedUpdate, run: Run) -> Report | None:
        message = "Paddle's conversion drops this update: in converted code the call leaves its tensor as it was."
        advice = "assign the result of the function without the underscore"
        return Report(message, causes=[(fact.used, "the old values are used here")], advice=advice, silent=True)

    def fix(self, fact: DroppedUpdate, run: Run, editor: Editor) -> Fix | None:
        match fact.where.node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name))) if name in fact.where.frame.vars:
                is_local = fact.used.frame is fact.where.frame
                return first_fix(fact.where, editor, operations.out_of_place) if is_local else None
        return None
