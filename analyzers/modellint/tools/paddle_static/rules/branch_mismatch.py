import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import callee_name
from modellint.tools.paddle_static.facts import BranchMismatch
from modellint.tools.paddle_static.graph_values import STOPS
from modellint.tools.paddle_static.sizes import graph_meta


class BranchMismatchRule(Rule[BranchMismatch]):
    """The two sides of a tensor test give results of different kinds.

    ## Why

    Paddle turns a test on a tensor into one graph operation, which runs both sides and needs like results from them:
    the same structure, dtype and rank. That holds for what the sides return and for each variable that both assign,
    even one that is never read. A string, function or layer cannot be such a result. The errors are
    `Dygraph2StaticException: Your if/else have different return type`, `... different number of return value`, and
    `RuntimeError: The dtype in output[0] of true_block&false_block must be equal`.

    A variable that is `None` or unset on one side is harmless until something uses it. Tests on Python values, such as
    a flag or a fixed size, are not affected.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            guess = self.fc(x)
            if x.mean() > 0:  # breaks: to-static
                return guess
            return guess, guess * 2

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
            guess = self.fc(x)
            if x.mean() > 0:
                return guess, guess
            return guess, guess * 2

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Unsafe: where the dtypes differ and one side is a `zeros`, `ones` or `full` with no `dtype`, it gets that of the
    other side.
    """

    code = "ML701"
    name = "branch-mismatch"
    targets = ("to-static",)
    fact = BranchMismatch

    def check(self, fact: BranchMismatch, run: Run) -> Report | None:
        first, second = fact.first, fact.second
        subject = f"`{fact.name}`" if fact.name else "the result"
        found = f"{subject} is {first.noun} on one side of this tensor test and {second.noun} on the other"
        if first.noun == second.noun:
            found = (
                f"this tensor test chooses {first.noun} for {subject}, and a graph can choose only tensors and numbers"
            )
        causes = [(side.where, f"{side.noun} here") for side in (first, second) if side.where is not None]
        if fact.used is not None:
            found += ", which leaves it undefined"
            causes.append((fact.used, "used here"))
        advice = (
            "give both sides the same structure, dtype and rank, "
            "and use a string or a layer inside the side that picks it"
        )
        return Report(f"{STOPS}: {found}.", causes=causes, advice=advice)

    def fix(self, fact: BranchMismatch, run: Run, editor: Editor) -> Fix | None:
        for side, other in ((fact.first, fact.second), (fact.second, fact.first)):
            dtype = graph_meta(other.value).dtype
            if not isinstance(side.value, Tensor) or dtype in (None, graph_meta(side.value).dtype):
                continue
            made = side.value.where
            if not isinstance(call := made.node, ast.Call) or call.keywords or made.piece is not fact.where.piece:
                continue
            if len(call.args) == {"zeros": 1, "ones": 1, "full": 2}.get(callee_name(call)):
                editor.replace(
                    made.at(call.args[-1]), f'{one_line(made.piece.text_of(call.args[-1]))}, dtype="{dtype}"'
                )
                return editor.unsafe(f"make this side {dtype} too (changes the dtype of its result)")
        return None
