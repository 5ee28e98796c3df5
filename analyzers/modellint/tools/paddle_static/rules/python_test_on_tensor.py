import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, as_operand, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.models.tensors import Kind
from modellint.tools.paddle_static.facts import TruthUse
from modellint.tools.paddle_static.graph_values import STOPS, what_it_is
from modellint.tools.paddle_static.syntax import parent


class PythonTestOnTensor(Rule[TruthUse]):
    """A tensor is tested by something that Paddle does not rewrite.

    ## Why

    Paddle rewrites `if`, `while`, `assert`, `and`, `or` and `not`. Every other test calls `bool()` on a graph value:
    `TypeError: bool(Tensor) is not supported in static graph mode`. That is so in the builtins `max`, `min`, `any`,
    `all` and `sorted`, in `in`, in a chained comparison, in the `if` of a comprehension, and when two shapes with a
    dynamic size are compared. It applies to the results of `.item()`, `float()` and `int()` too.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x) / max(x.abs().max().item(), 1.0)  # breaks: to-static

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
            return self.fc(x) / x.abs().max().clip(min=1.0).item()

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Safe: `a < t < b` becomes `a < t and t < b`, when `t` is a name. Unsafe: `max` or `min` of a tensor and a literal
    becomes `clip`, whose result has the tensor's dtype.
    """

    code = "ML707"
    name = "python-test-on-tensor"
    targets = ("to-static",)
    fact = TruthUse

    def check(self, fact: TruthUse, run: Run) -> Report | None:
        construct = fact.how[0].lower() + fact.how[1:]
        message = f"{STOPS}: {construct} calls `bool()` on {what_it_is(fact.tensor)}, which has no value yet."
        advice = (
            "use `paddle.maximum`, `paddle.any`, `paddle.where` and the like, or an `if` with one comparison a test"
        )
        return Report(message, causes=[fact.tensor.source], advice=advice)

    def fix(self, fact: TruthUse, run: Run, editor: Editor) -> Fix | None:
        match fact.where.node if editor.where is fact.where else None:
            case ast.Compare(ops=[_, _], comparators=[ast.Name(id=name) as middle, _]):
                if not isinstance(parent(fact.where), (ast.If, ast.IfExp, ast.While, ast.Assert, ast.BoolOp)):
                    return None
                editor.replace(middle, f"{name} and {name}")
                return editor.safe("split the comparison in two (same outputs, same checkpoint keys)")
            case ast.Call(func=ast.Name(id="max" | "min" as name), args=[one, other], keywords=[]):
                value, limit = (other, one) if isinstance(one, ast.Constant) else (one, other)
                if not isinstance(limit, ast.Constant):
                    return None
                clip = f".clip({'min' if name == 'max' else 'max'}={editor.text(limit)})"
                match value:
                    case ast.Call(func=ast.Attribute(attr="item", value=tensor), args=[]):
                        code = f"{editor.text(tensor)}{clip}.item()"
                    case _ if fact.tensor.kind is Kind.TENSOR:
                        code = as_operand(editor.text(value)) + clip
                    case _:
                        return None
                editor.replace(fact.where, one_line(code))
                return editor.unsafe("use `clip` (the result keeps the tensor's dtype; same checkpoint keys)")
        return None
