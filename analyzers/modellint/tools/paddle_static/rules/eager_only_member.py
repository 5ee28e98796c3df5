import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.nodes import callee_name
from modellint.tools.paddle_static.facts import EagerOnlyDtype, EagerOnlyUse
from modellint.tools.paddle_static.graph_values import STOPS
from modellint.tools.paddle_static.syntax import parent


class EagerOnlyMember(Rule[EagerOnlyUse]):
    """`tolist()`, or another member that a graph value lacks.

    ## Why

    A graph value has most of a tensor's methods, but not those that read or write memory. `tolist` raises
    `AssertionError: 'tolist' only can be called by paddle.Tensor in dynamic graph mode`. `set_value`, `fill_`, `zero_`
    and `backward` raise `AttributeError: 'paddle.base.libpaddle.pir.Value' object has no attribute ...`, and so do
    array methods such as `copy` on the result of `.numpy()`.

    `isin` of bools or small integers, and `mm`, `inner`, `tensordot`, `var`, `nanmean` and `histogramdd` of integers,
    work only eagerly too: `TypeError: The data type of 'x' in isin must be ...`.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            for gain in x[0].tolist():  # breaks: to-static
                x = self.fc(x) * gain
            return x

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
            for gain in x[0]:
                x = self.fc(x) * gain
            return x

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Unsafe: a `for` statement over `t.tolist()` goes over `t`. Its items are then tensors.
    """

    code = "ML706"
    name = "eager-only-member"
    targets = ("to-static",)
    fact = EagerOnlyUse

    def check(self, fact: EagerOnlyUse, run: Run) -> Report | None:
        if isinstance(fact, EagerOnlyDtype):
            message = f"{STOPS}: in converted code `{fact.how}` takes no `{fact.tensor.meta.dtype}` tensor."
            return Report(message, causes=[fact.tensor.source], advice='cast it first, as with `astype("float32")`')
        reason = "a tensor has no values yet to list" if fact.how == "tolist" else f"a graph value has no `{fact.how}`"
        advice = "index or iterate over the tensor itself" if fact.how == "tolist" else "compute a new tensor instead"
        return Report(f"{STOPS}: {reason}.", causes=[fact.tensor.source], advice=advice)

    def fix(self, fact: EagerOnlyUse, run: Run, editor: Editor) -> Fix | None:
        member, loop, call = fact.where.node, fact.where.statement(), parent(fact.where)
        if editor.where is not fact.where or fact.how != "tolist" or not isinstance(loop, ast.For):
            return None
        if not isinstance(member, ast.Attribute) or call is None:
            return None
        if loop.iter is not call and not (
            callee_name(loop.iter) in ("enumerate", "zip") and parent(fact.where.at(call)) is loop.iter
        ):
            return None
        editor.replace(call, editor.text(member.value))
        return editor.unsafe("iterate over the tensor (its items become tensors; same checkpoint keys)")
