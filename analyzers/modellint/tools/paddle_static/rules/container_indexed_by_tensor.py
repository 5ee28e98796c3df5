import ast

from modellint.findings import Fix
from modellint.interpreter import Dict, Instance, Seq, constant
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.models.layers import is_layer
from modellint.syntax.nodes import dotted
from modellint.tools.paddle_static.facts import KeyUse
from modellint.tools.paddle_static.graph_values import STOPS, what_it_is
from modellint.tools.paddle_static.syntax import parent


class ContainerIndexedByTensor(Rule[KeyUse]):
    """A list, dict or `LayerList` is indexed by a tensor.

    ## Why

    The index is a graph value, also after `int()` or `.item()`, and also when it counts a loop over a dynamic range:
    `TypeError: list indices must be integers or slices, not paddle.base.libpaddle.pir.Value`. A dict or `LayerList`
    raises `KeyError: Value(define_op_name=...)`.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.gains = [0.5, 2.0]

        def forward(self, x):
            level = int((x.sum() > 0).astype("int64"))
            return self.fc(x) * self.gains[level]  # breaks: to-static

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
            self.gains = [0.5, 2.0]

        def forward(self, x):
            level = int((x.sum() > 0).astype("int64"))
            return self.fc(x) * paddle.to_tensor(self.gains)[level]

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Unsafe: a list of numbers is indexed through `paddle.to_tensor`, and the result becomes a tensor. A call of one
    layer of a `LayerList` becomes a call of all of them, stacked and indexed, which needs outputs of one shape and
    costs more.
    """

    code = "ML708"
    name = "container-indexed-by-tensor"
    targets = ("to-static",)
    fact = KeyUse

    def check(self, fact: KeyUse, run: Run) -> Report | None:
        container = fact.container
        noun = (
            container.class_name
            if isinstance(container, Instance)
            else "dict"
            if isinstance(container, Dict)
            else "list"
        )
        message = f"{STOPS}: a {noun} cannot be indexed by {what_it_is(fact.tensor)}, which has no value yet."
        advice = "run every member, `paddle.stack` the results and index those; or choose with `if`"
        return Report(message, causes=[fact.tensor.source], advice=advice)

    def fix(self, fact: KeyUse, run: Run, editor: Editor) -> Fix | None:
        node, container = fact.where.node, fact.container
        if editor.where is not fact.where or not isinstance(node, ast.Subscript) or isinstance(node.slice, ast.Slice):
            return None
        members = editor.text(node.value)
        if isinstance(container, Seq) and all(
            type(constant(item)) in (int, float) for item in container.content.values
        ):
            editor.replace(node.value, f"{editor.name_for('paddle.to_tensor')}({members})")
            return editor.unsafe("index a tensor of these numbers (the result becomes a tensor; same checkpoint keys)")
        call = parent(fact.where)
        if not isinstance(container, Instance) or container.class_name != "LayerList" or not isinstance(call, ast.Call):
            return None
        kinds = {(layer.cls, layer.where.node) for layer in container.attrs.values() if is_layer(layer)}
        if call.func is not node or call.keywords or len(kinds) != 1 or not dotted(node.value):
            return None
        layer = editor.fresh("layer", within=fact.where.piece.text)
        arguments = ", ".join(editor.text(argument) for argument in call.args)
        outputs = f"{editor.name_for('paddle.stack')}([{layer}({arguments}) for {layer} in {members}])"
        editor.replace(call, one_line(f"{outputs}[{editor.text(node.slice)}]"))
        return editor.unsafe("run every layer and index the stacked outputs (more work; same outputs and keys)")
