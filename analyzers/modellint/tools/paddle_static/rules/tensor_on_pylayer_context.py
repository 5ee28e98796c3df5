import ast

from modellint.findings import Fix
from modellint.interpreter import Frame, Where
from modellint.lint.editor import Editor, one_line
from modellint.lint.references import references
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.facts import ContextAttribute
from modellint.tools.paddle_static.graph_values import STOPS


class TensorOnPylayerContext(Rule[ContextAttribute]):
    """A `PyLayer` keeps a tensor as an attribute of its context.

    ## Why

    The context of a converted `PyLayer` rejects tensors: `AttributeError: ctx.inside = tensor is not allowed in static
    mode, please use ctx.save_for_backward(tensor) instead`. Numbers, shapes and dtypes may be kept there.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Sign(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            ctx.inside = (x.abs() < 1).astype(x.dtype)  # breaks: to-static
            return paddle.sign(x)

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.inside

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return Sign.apply(self.fc(x))

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Use instead

    ```python
    import paddle
    from paddle import nn

    class Sign(paddle.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward((x.abs() < 1).astype(x.dtype))
            return paddle.sign(x)

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensor()[0]

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return Sign.apply(self.fc(x))

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    Safe: when it is the only tensor that the class keeps, it goes through `save_for_backward` and `saved_tensor`.
    """

    code = "ML714"
    name = "tensor-on-pylayer-context"
    targets = ("to-static",)
    fact = ContextAttribute

    def check(self, fact: ContextAttribute, run: Run) -> Report | None:
        message = f"{STOPS}: the context of a converted PyLayer cannot hold the tensor `{fact.how}` as an attribute."
        return Report(message, advice="pass it to `ctx.save_for_backward`, and read it with `ctx.saved_tensor()`")

    def fix(self, fact: ContextAttribute, run: Run, editor: Editor) -> Fix | None:
        where, cls = fact.where, fact.where.piece.parent
        if editor.where is not where or cls is None or run.conversion is None or cls.uses(".save_for_backward"):
            return None
        kept = {
            f.where.node
            for f in run.conversion.facts
            if isinstance(f, ContextAttribute) and f.where.piece is where.piece
        }
        if len(kept) > 1 or len(references(where, f".{fact.how}", [where.piece])) > 1 or "backward" not in cls.bindings:
            return None
        match where.node:
            case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=context))], value=value):
                editor.replace(where, f"{context}.save_for_backward({one_line(editor.text(value))})")
            case _:
                return None
        backward = cls.bindings["backward"][-1]
        for function in backward.tree():
            own = function.args.args[0].arg if isinstance(function, ast.FunctionDef) and function.args.args else ""
            for node in ast.walk(function):
                if isinstance(node, ast.Attribute) and node.attr == fact.how and getattr(node.value, "id", None) == own:
                    editor.replace(Where(Frame(where.frame.namespace, backward, {}), node), f"{own}.saved_tensor()[0]")
        return editor.safe("use `save_for_backward` (same outputs, gradients and checkpoint keys)")
