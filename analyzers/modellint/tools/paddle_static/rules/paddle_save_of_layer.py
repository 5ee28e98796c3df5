from modellint.findings import Fix
from modellint.lint.editor import Editor, as_operand, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.saving import LayerSaved


class PaddleSaveOfLayer(Rule[LayerSaved]):
    """`paddle.save` is given a layer.

    ## Why

    Unlike `torch.save`, it refuses a layer, also inside a dict or list: `ValueError: paddle do not support saving
    paddle.nn.Layer object`.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        model = Net()
        paddle.save(model, "net.pdparams")  # breaks: pickle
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
            return self.fc(x)

    def scenario():
        model = Net()
        paddle.save(model.state_dict(), "net.pdparams")
    ```

    ## Fix

    Unsafe: its `state_dict()` is saved. Whatever loads the file must build the layer and call `set_state_dict`.
    """

    code = "ML848"
    name = "paddle-save-of-layer"
    targets = ("pickle",)
    fact = LayerSaved

    def check(self, fact: LayerSaved, run: Run) -> Report | None:
        return Report(
            "`paddle.save` raises ValueError: it does not save layers.", advice="save the layer's `state_dict()`"
        )

    def fix(self, fact: LayerSaved, run: Run, editor: Editor) -> Fix | None:
        if not fact.is_exact or editor.where is not fact.where:
            return None
        editor.replace(fact.where, f"{as_operand(one_line(editor.text(fact.where.node)))}.state_dict()")
        return editor.unsafe("save `state_dict()` (load it with `set_state_dict`)")
