import ast
import re

from modellint.findings import Fix
from modellint.lint.attributes import self_attribute
from modellint.lint.editor import Editor, one_line
from modellint.lint.queries import targets_of
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.nodes import callee_name
from modellint.tools.paddle_static.facts import NewParameter
from modellint.tools.paddle_static.syntax import blocks_around


class ParameterBuiltInForward(Rule[NewParameter]):
    """A layer with parameters is built in `forward`.

    ## Why

    A parameter made while the graph is built never gets a value. `jit.save` raises `AttributeError: 'NoneType' object
    has no attribute 'get_tensor'`, and a call of the converted layer raises `RuntimeError: ... var should not be null`.
    Run eagerly, such a layer is initialised anew on every call and is never trained. Layers without parameters, such as
    `nn.ReLU()`, are fine.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return nn.LayerNorm(4)(self.fc(x))  # breaks: to-static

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
            self.layer_norm = nn.LayerNorm(4)

        def forward(self, x):
            return self.layer_norm(self.fc(x))

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Unsafe: a layer whose arguments are literals or attributes of `self` moves to `__init__`. That adds checkpoint keys,
    and its weights stay the same from call to call.
    """

    code = "ML712"
    name = "parameter-built-in-forward"
    targets = ("to-static",)
    fact = NewParameter

    def check(self, fact: NewParameter, run: Run) -> Report | None:
        subject = "a parameter" if fact.noun == "a parameter" else f"the parameters of a {fact.noun}"
        message = (
            f"Paddle's conversion fails: {subject} made in `forward` never get{'s' * (subject == fact.noun)} a value."
        )
        return Report(message, advice="build it in `__init__`")

    def fix(self, fact: NewParameter, run: Run, editor: Editor) -> Fix | None:
        where, call, cls = fact.where, fact.where.node, fact.where.piece.parent
        if editor.where is not where or cls is None or not isinstance(call, ast.Call) or "self" not in where.frame.vars:
            return None
        names = {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}
        if not names.isdisjoint(set(where.frame.vars) - {"self"}):
            return None
        if any(isinstance(node, (ast.For, ast.While, ast.ListComp, ast.GeneratorExp)) for node in blocks_around(where)):
            return None
        if any(map(self_attribute, targets_of(where.statement()))):
            return None
        wanted = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", callee_name(call)).lower().removeprefix("create_")
        name = editor.fresh(wanted, within=cls.text)
        editor.add_attribute(cls, name, one_line(editor.text(call)))
        editor.replace(call, f"self.{name}")
        return editor.unsafe("build it in `__init__` (adds checkpoint keys; its weights now persist and are trained)")
