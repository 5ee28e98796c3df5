import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.models.tensors import Kind
from modellint.tools.paddle_static.facts import NumpyUse
from modellint.tools.paddle_static.graph_values import only_feeds, what_it_is

_COUNTERPARTS = {
    **dict.fromkeys(("median", "max", "min", "amax", "amin", "nanmean"), (2, ("axis",))),
    **dict.fromkeys(("floor", "ceil", "sign", "trunc", "zeros_like", "ones_like"), (1, ())),
    **dict.fromkeys(("linspace", "arange"), (3, ("dtype", "num"))),
}
"""The numbers of positional arguments, and the keywords, with which both libraries mean the same."""


class NumpyOnGraphValue(Rule[NumpyUse]):
    """numpy, SciPy or OpenCV computes with a tensor or a dynamic size.

    ## Why

    While Paddle converts a layer, tensors have no values, and `.numpy()` gives back the same graph value. numpy takes
    that for an arbitrary object. The errors vary, such as `TypeError: ... called numpy API np.linspace, please use
    Paddle API to replace it` or `AttributeError: 'paddle.base.libpaddle.DataType' object has no attribute 'type'`. Some
    functions, such as `np.gradient` and `np.percentile`, raise nothing and give a wrong result.

    Functions that only call an operator or a method of the same name work, and are not reported: `np.exp`, `np.sqrt`,
    `np.sum`, `np.mean`, `np.clip` and others. Neither is `.numpy()` itself.

    ## Example

    ```python
    import numpy as np
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            hidden = self.fc(x)
            return hidden - float(np.median(hidden.numpy()))  # breaks: to-static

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
            hidden = self.fc(x)
            return hidden - float(paddle.median(hidden))

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Unsafe: where Paddle has a function with the same meaning and the result goes only into `float`, `int` or
    `to_tensor`, that function is used. Rounding can differ.
    """

    code = "ML704"
    name = "numpy-on-graph-value"
    targets = ("to-static",)
    fact = NumpyUse

    def check(self, fact: NumpyUse, run: Run) -> Report | None:
        shown = fact.how.replace("numpy.", "np.")
        cause = f"`{shown}` is given {what_it_is(fact.tensor)}, which has no value yet"
        advice = "use Paddle operations, or compute this outside the layer and pass it in"
        return Report(f"Paddle's conversion fails or goes wrong: {cause}.", causes=[fact.tensor.source], advice=advice)

    def fix(self, fact: NumpyUse, run: Run, editor: Editor) -> Fix | None:
        call, name = fact.where.node, fact.how.removeprefix("numpy.")
        if editor.where is not fact.where or not isinstance(call, ast.Call) or name not in _COUNTERPARTS:
            return None
        most, keywords = _COUNTERPARTS[name]
        if not 0 < len(call.args) <= most or any(word.arg not in keywords for word in call.keywords):
            return None
        if not only_feeds(fact.where, "float", "int", "to_tensor"):
            return None
        if (fact.tensor.kind is Kind.SIZE) != ("dtype" in keywords):
            return None
        match call.args[0]:
            case ast.Call(func=ast.Attribute(attr="numpy", value=tensor), args=[]):
                editor.replace(call.args[0], editor.text(tensor))
            case _ if fact.tensor.kind not in (Kind.TENSOR, Kind.SIZE):
                return None
        editor.replace(call.func, editor.name_for(f"paddle.{name}"))
        return editor.unsafe(f"use `paddle.{name}` (same checkpoint keys; rounding and the default dtype can differ)")
