import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.facts import EndlessIteration
from modellint.tools.paddle_static.graph_values import STOPS, only_feeds
from modellint.tools.paddle_static.syntax import blocks_around, parent


class EndlessIterationRule(Rule[EndlessIteration]):
    """A comprehension or builtin goes through something of dynamic length.

    ## Why

    Paddle rewrites a `for` statement over a dynamic length into a graph loop. It does not rewrite comprehensions,
    `list`, `sum`, `map` or `*`. Those ask a graph value for item after item, and it never says that it has run out: the
    conversion raises nothing, never ends, and its memory grows. `zip` raises `RuntimeError: Not support zip(tensor,
    ...) when tensor.shape[0] == -1`.

    A length is dynamic when an `InputSpec` leaves the axis open, or when it comes from a tensor: `paddle.shape(x)[0]`,
    `int(t)`, a mask selection.

    ## Example

    ```python
    import signal
    import paddle
    from paddle import nn
    from paddle.static import InputSpec

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            rows = [self.fc(x[i]) for i in range(x.shape[0])]  # breaks: to-static
            return paddle.stack(rows)

    def scenario():
        signal.alarm(4)  # ends the demonstration
        paddle.jit.save(Net(), "net", input_spec=[InputSpec([None, 4])])
    ```

    ## Use instead

    ```python
    import paddle
    from paddle import nn
    from paddle.static import InputSpec

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            rows = []
            for i in range(x.shape[0]):
                rows.append(self.fc(x[i]))
            return paddle.stack(rows)

    def scenario():
        paddle.jit.save(Net(), "net", input_spec=[InputSpec([None, 4])])
    ```

    ## Fix

    Safe: a list comprehension that goes into `stack` or `concat` becomes a `for` statement.
    """

    code = "ML709"
    name = "endless-iteration"
    targets = ("to-static",)
    fact = EndlessIteration

    def check(self, fact: EndlessIteration, run: Run) -> Report | None:
        if fact.how in ("zip", "reversed", "in", "for"):
            message = f"{STOPS}: `{fact.how}` cannot go through a dynamic length."
        else:
            user = {"comprehension": "a comprehension", "star": "`*`"}.get(fact.how, f"`{fact.how}()`")
            message = (
                f"Paddle's conversion never ends, and its memory grows: {user} cannot go through a dynamic length."
            )
        return Report(
            message, causes=[fact.cause], advice="use a `for` statement, or one operation on the whole tensor"
        )

    def fix(self, fact: EndlessIteration, run: Run, editor: Editor) -> Fix | None:
        where, node, statement = fact.where, parent(fact.where), fact.where.statement()
        if editor.where is not where or not isinstance(node, ast.ListComp) or len(node.generators) != 1:
            return None
        clause, around = node.generators[0], blocks_around(where.at(node))
        is_plain = all(isinstance(outer, ast.Call) for outer in around[: around.index(statement)])
        if clause.ifs or not is_plain or not isinstance(statement, (ast.Assign, ast.Return)):
            return None
        outside = set(ast.walk(around[-1])) - set(ast.walk(node))
        taken = {getattr(other, "id", None) or getattr(other, "arg", None) for other in outside}
        if any(isinstance(name, ast.Name) and name.id in taken for name in ast.walk(clause.target)):
            return None
        if not only_feeds(where.at(node), "stack", "concat"):
            return None
        is_whole = isinstance(statement, ast.Assign) and statement.value is node
        name = editor.text(statement.targets[0]) if is_whole else editor.fresh("rows", within=where.piece.text)  # type: ignore[union-attr]
        target, source, item = (one_line(editor.text(part)) for part in (clause.target, clause.iter, node.elt))
        loop = f"{name} = []\nfor {target} in {source}:\n    {name}.append({item})"
        editor.require_own_line(statement)
        if is_whole:
            editor.replace(statement, loop)
        else:
            editor.insert_before(statement, loop)
            editor.replace(node, name)
        return editor.safe("use a `for` statement (same outputs, same checkpoint keys)")
