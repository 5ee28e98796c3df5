import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.nodes import dotted
from modellint.tools.paddle_static.facts import TypeTest
from modellint.tools.paddle_static.graph_values import STOPS


class IsinstancePaddleTensor(Rule[TypeTest]):
    """`isinstance(x, paddle.Tensor)` is false once converted.

    ## Why

    In converted code a tensor is a `paddle.pir.Value`, so the test takes the other side. Usually nothing is raised and
    the exported model computes something else. In an `assert`, the conversion ends with `AssertionError`.
    `paddle.is_tensor` is true of both. A test that only chooses whether to call `to_tensor` is not reported.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            if isinstance(x, paddle.Tensor):  # breaks: to-static
                x = [x]
            return self.fc(sum(x))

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
            if paddle.is_tensor(x):
                x = [x]
            return self.fc(sum(x))

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Safe: `paddle.is_tensor(x)`. In a tuple of classes, `paddle.pir.Value` is added.
    """

    code = "ML710"
    name = "isinstance-paddle-tensor"
    targets = ("to-static",)
    fact = TypeTest

    def check(self, fact: TypeTest, run: Run) -> Report | None:
        statement = fact.where.statement()
        raises = isinstance(statement, ast.Assert) or (
            isinstance(statement, ast.If) and isinstance((statement.orelse or statement.body)[-1], ast.Raise)
        )
        outcome = STOPS if raises else "The converted model takes the wrong branch"
        message = f"{outcome}: in converted code a tensor is no `paddle.Tensor`."
        return Report(message, advice="use `paddle.is_tensor`", silent=not raises)

    def fix(self, fact: TypeTest, run: Run, editor: Editor) -> Fix | None:
        match fact.where.node if editor.where is fact.where else None:
            case ast.Call(func=ast.Name(id="isinstance"), args=[_, ast.Tuple(elts=[*_, last])]):
                editor.replace(last, f"{editor.text(last)}, {editor.name_for('paddle.pir.Value')}")
                return editor.safe("accept `paddle.pir.Value` too (same outputs, same checkpoint keys)")
            case ast.Call(func=ast.Name(id="isinstance"), args=[value, cls]) if dotted(cls).endswith("Tensor"):
                negation = ""
            case ast.Compare(left=ast.Call(args=[value]), ops=[operator]):
                negation = "not " if isinstance(operator, (ast.IsNot, ast.NotEq)) else ""
            case _:
                return None
        editor.replace(fact.where, f"{negation}{editor.name_for('paddle.is_tensor')}({one_line(editor.text(value))})")
        return editor.safe("use `paddle.is_tensor` (same outputs, same checkpoint keys)")
