import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, as_operand, one_line
from modellint.lint.queries import is_elif
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.facts import RaiseUnderTest
from modellint.tools.paddle_static.graph_values import STOPS
from modellint.tools.paddle_static.syntax import parent


class RaiseUnderTensorTest(Rule[RaiseUnderTest]):
    """A `raise` that depends on a tensor test.

    ## Why

    Paddle runs both sides of a tensor test while it builds the graph, so the `raise` always fires and the conversion
    ends with the model's own exception, such as `ValueError: scores are out of range`. A test on a dynamic size is a
    tensor test too. An `assert` becomes a graph operation that is checked at run time.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            if x.abs().max() > 100:
                raise ValueError("scores are out of range")  # breaks: to-static
            return self.fc(x)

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
            assert x.abs().max() <= 100, "scores are out of range"
            return self.fc(x)

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Unsafe: an `if` that only raises becomes an `assert`. The exception becomes `AssertionError`, and `python -O` drops
    the check.
    """

    code = "ML702"
    name = "raise-under-tensor-test"
    targets = ("to-static",)
    fact = RaiseUnderTest

    def check(self, fact: RaiseUnderTest, run: Run) -> Report | None:
        message = f"{STOPS}: both sides of a tensor test run, so this raises whatever the input is."
        return Report(message, causes=[(fact.test, "this tests a tensor")], advice="`assert` the condition instead")

    def fix(self, fact: RaiseUnderTest, run: Run, editor: Editor) -> Fix | None:
        guard, error = parent(fact.where), fact.where.node
        if editor.where is not fact.where or not isinstance(guard, ast.If) or not isinstance(error, ast.Raise):
            return None
        if guard.test is not fact.test.node or guard.orelse or guard.body != [error] or is_elif(fact.where.at(guard)):
            return None
        match guard.test:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                code = f"assert {one_line(editor.text(operand))}"
            case test:
                code = f"assert not {as_operand(one_line(editor.text(test)))}"
        match error.exc:
            case ast.Call(args=[ast.Constant() as message]):
                code += f", {one_line(editor.text(message))}"
        editor.replace(guard, code)
        return editor.unsafe("use `assert` (same outputs and keys; the exception becomes AssertionError)")
