import ast

from modellint.findings import Fix
from modellint.interpreter.where import span, spanning
from modellint.lint.editor import Editor
from modellint.lint.queries import parent
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.facts import ViewUpdated
from modellint.tools.paddle_static.graph_values import STOPS


class InPlaceOnView(Rule[ViewUpdated]):
    """An in-place call such as `y.unsqueeze_(1)` on a view, or on a tensor that has one.

    ## Why

    Converted code changes nothing in place, so tensors that share their memory would drift apart. Paddle refuses the
    call, even when nothing reads the other tensor:
    `ValueError: ... In to_static mode, unsqueeze_'s output variable is a viewed Tensor in dygraph`. Slices, `reshape`,
    `transpose`, `flatten`, `squeeze` and `unsqueeze` all give views.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def forward(self, x):
            x = x.transpose([0, 2, 1])
            return x.unsqueeze_(1)  # breaks: to-static

    def build():
        return Net(), [(paddle.ones([2, 3, 4]),)]
    ```

    ## Use instead

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def forward(self, x):
            x = x.transpose([0, 2, 1])
            return x.unsqueeze(1)

    def build():
        return Net(), [(paddle.ones([2, 3, 4]),)]
    ```

    ## Fix

    Unsafe: where the result is used, the underscore goes. Checkpoint keys stay the same. Outputs do too, unless the
    tensor is read again under its old name, or through a view.
    """

    code = "ML717"
    name = "in-place-on-view"
    targets = ("to-static",)
    fact = ViewUpdated

    def check(self, fact: ViewUpdated, run: Run) -> Report | None:
        message = f"{STOPS}: `{fact.function}` would change a tensor that shares its memory with another."
        advice = f"use the result of `{fact.function.removesuffix('_')}`"
        return Report(message, causes=[(fact.view, "this makes a view")], advice=advice)

    def fix(self, fact: ViewUpdated, run: Run, editor: Editor) -> Fix | None:
        match fact.where.node:
            case ast.Call(func=ast.Attribute(attr=fact.function) as callee) if fact.where.path == editor.where.path:
                if not isinstance(parent(fact.where), ast.Expr):
                    end = span(callee)[1]
                    editor.replace(spanning(end - 1, end), "")
                    return editor.unsafe(f"Call `{fact.function[:-1]}` (the original tensor no longer changes)")
        return None
