from modellint.findings import Fix
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.nodes import callee_name
from modellint.tools.paddle_static.aftermath import LoadedLayer


class LoadedLayerCopied(Rule[LoadedLayer]):
    """A layer from `jit.load` is pickled or deep-copied.

    ## Why

    It holds a compiled program. `deepcopy` raises `ValueError: (InvalidArgument) assign(): argument 'x' (position 0)
    must be Tensor`, and pickling raises `TypeError: cannot pickle 'paddle.base.libpaddle.pir.Value' object`. The same
    goes for any model that holds one.

    ## Example

    ```python
    import copy
    import paddle
    from paddle import nn
    from paddle.static import InputSpec

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        paddle.jit.save(Net(), "net", input_spec=[InputSpec([None, 4])])
        first = paddle.jit.load("net")
        second = copy.deepcopy(first)  # breaks: deepcopy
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
            return self.fc(x)

    def scenario():
        paddle.jit.save(Net(), "net", input_spec=[InputSpec([None, 4])])
        first = paddle.jit.load("net")
        second = paddle.jit.load("net")
    ```

    ## Fix

    Unsafe: the copy becomes a second `jit.load`, which lacks any change made since the first.
    """

    code = "ML844"
    name = "loaded-layer-copied"
    targets = ("pickle", "deepcopy")
    fact = LoadedLayer

    def check(self, fact: LoadedLayer, run: Run) -> Report | None:
        action = "Pickling" if run.target == "pickle" else "This copy"
        return Report(
            f"{action} fails: {'this is' if fact.is_root else 'the model holds'} a layer from `jit.load`, "
            "which is a compiled program.",
            causes=[(fact.loaded, "loaded here")],
            advice="keep the path, and load it again",
        )

    def fix(self, fact: LoadedLayer, run: Run, editor: Editor) -> Fix | None:
        if editor.where is not fact.where or not fact.is_root or callee_name(fact.where.node) != "deepcopy":
            return None
        if fact.loaded.frame.vars is not fact.where.frame.vars:
            return None
        editor.replace(fact.where, one_line(fact.loaded.piece.text_of(fact.loaded.node)))
        return editor.unsafe("load it again (without any change made since the first load)")
