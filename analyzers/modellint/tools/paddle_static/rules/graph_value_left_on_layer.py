from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.aftermath import LeftoverValue
from modellint.tools.paddle_static.fixes.copy_first import convert_a_copy


class GraphValueLeftOnLayer(Rule[LeftoverValue]):
    """A layer that keeps a tensor from `forward` is copied after an export.

    ## Why

    `jit.save`, and the call of a layer converted with `full_graph=True`, run `forward` on graph values. One that
    `forward` stores on the layer stays there. `deepcopy` then raises `ValueError: (InvalidArgument) assign(): argument
    'x' (position 0) must be Tensor, but got paddle.base.libpaddle.pir.Value`, and pickling raises `TypeError: cannot
    pickle 'paddle.base.libpaddle.pir.Value' object`. An attribute that already held a tensor, as after an eager call,
    is not affected.

    ## Example

    ```python
    import copy
    import paddle
    import paddle.nn.functional as F
    from paddle import nn
    from paddle.static import InputSpec

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            self.weights = F.softmax(self.fc(x))
            return self.weights * x

    def scenario():
        model = Net()
        paddle.jit.save(model, "net", input_spec=[InputSpec([None, 4])])
        copy.deepcopy(model)  # breaks: deepcopy
    ```

    ## Use instead

    ```python
    import copy
    import paddle
    import paddle.nn.functional as F
    from paddle import nn
    from paddle.static import InputSpec

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            self.weights = F.softmax(self.fc(x))
            return self.weights * x

    def scenario():
        model = Net()
        paddle.jit.save(copy.deepcopy(model), "net", input_spec=[InputSpec([None, 4])])
        copy.deepcopy(model)
    ```

    ## Fix

    Unsafe: a copy is exported. The files are the same, but the copy takes memory and must itself be possible.
    """

    code = "ML843"
    name = "graph-value-left-on-layer"
    targets = ("pickle", "deepcopy")
    fact = LeftoverValue

    def check(self, fact: LeftoverValue, run: Run) -> Report | None:
        action = "Pickling" if run.target == "pickle" else "This copy"
        return Report(
            f"{action} fails: the export left a graph value in the attribute `{fact.name}`.",
            causes=[(fact.leftover.stored, "stored here"), (fact.leftover.converted, "while this built the graph")],
            advice="use a local variable, delete the attribute after the export, or export a copy",
        )

    def fix(self, fact: LeftoverValue, run: Run, editor: Editor) -> Fix | None:
        return convert_a_copy(fact.leftover.converted, editor)
