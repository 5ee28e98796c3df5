import ast

from modellint.findings import Fix
from modellint.interpreter import Bound
from modellint.lint.editor import Editor, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.tracing.fixes.wrapping import NEW_KEYS, add_wrapper
from modellint.tools.tracing.functions import MethodGiven


class MethodTraced(Rule[MethodGiven]):
    """A bound method is given to a tracer in place of its module.

    ## Why

    `symbolic_trace` raises `AssertionError: Expected FunctionType`, `torch.export` raises `ValueError: Expected mod to
    be an instance of torch.nn.Module`, and `torch.jit.trace` raises `AttributeError: trace doesn't support compiling
    individual module's functions`. Only `torch.jit.trace(model.forward, ...)` works.

    ## Example

    ```python
    import torch
    from torch import fx, nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

        def predict(self, x):
            return self.fc(x).softmax(-1)

    def scenario():
        fx.symbolic_trace(Tagger().predict)  # breaks: fx
    ```

    ## Use instead

    ```python
    import torch
    from torch import fx, nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

        def predict(self, x):
            return self.fc(x).softmax(-1)

    class Predictor(nn.Module):
        def __init__(self, model):
            super().__init__()
            self.model = model

        def forward(self, x):
            return self.model.predict(x)

    def scenario():
        fx.symbolic_trace(Predictor(Tagger()))
    ```

    ## Fix

    Unsafe: a wrapper module whose `forward` calls the method. The result's checkpoint keys start with `model.`.
    """

    code = "ML212"
    name = "method-traced"
    targets = ("fx", "trace", "export")
    fact = MethodGiven

    def check(self, fact: MethodGiven, run: Run) -> Report | None:
        name = fact.method.name
        advice = f"give it a wrapper module whose `forward` calls `{name}`"
        return Report(
            f"`{fact.tool}` raises: it needs a module, and this is the bound method `{name}`.",
            advice=advice + ", or use `torch.jit.trace_module`" * (run.target == "trace"),
        )

    def fix(self, fact: MethodGiven, run: Run, editor: Editor) -> Fix | None:
        node = fact.where.node
        if not isinstance(node, ast.Attribute) or editor.where is not fact.where:
            return None
        name = add_wrapper(editor, fact.where, Bound(fact.method, fact.method), node.attr)
        editor.replace(node, f"{name}({one_line(editor.text(node.value))})")
        return editor.unsafe(f"trace a `{name}` module whose `forward` calls `{node.attr}` ({NEW_KEYS})")
