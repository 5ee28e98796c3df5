from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.facts import LoopExit
from modellint.tools.paddle_static.graph_values import STOPS


class LoopExitOnTensor(Rule[LoopExit]):
    """A Python loop is left on a tensor test.

    ## Why

    A loop over a fixed range, a list or a `LayerList` stays a Python loop and is unrolled. A `break` or `return` under
    a tensor test would make its end depend on the graph: `Dygraph2StaticException: python while pred change from bool
    to variable`. A loop whose own condition is a tensor may be left at any point, and `continue` is always fine.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            for _ in range(3):
                if x.abs().max() < 0.5:  # breaks: to-static
                    break
                x = self.fc(x)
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
            for _ in range(3):
                if x.abs().max() >= 0.5:
                    x = self.fc(x)
            return x

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    None: which form keeps the meaning depends on the loop.
    """

    code = "ML703"
    name = "loop-exit-on-tensor"
    targets = ("to-static",)
    fact = LoopExit

    def check(self, fact: LoopExit, run: Run) -> Report | None:
        return Report(
            f"{STOPS}: a tensor test cannot `{fact.keyword}` out of a Python loop.",
            causes=[(fact.loop, "this loop is unrolled")],
            advice="run every round and put its work under the test, or make the test the condition of a `while`",
        )
