import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import SAME
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export.signature import VariadicForward


class HiddenSignature(Rule[VariadicForward]):
    """`forward` takes `*args`, so `dynamic_shapes` does not match its inputs.

    ## Why

    `torch.export` matches `dynamic_shapes` against the signature of `forward`. A wrapper without `functools.wraps`
    has the single parameter `args`: `UserError: Detected mismatch between the structure of inputs and dynamic_shapes`,
    or `its top-level keys must be the arg names ['args']`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

        def predict(self, x):
            return self.fc(x).softmax(-1)

    def logged(method):
        def wrapper(*args, **kwargs):  # breaks: export
            return method(*args, **kwargs)

        return wrapper

    def scenario():
        model = Tagger()
        model.forward = logged(model.predict)
        torch.export.export(model, (torch.randn(2, 4),), dynamic_shapes={"x": {0: torch.export.Dim("batch")}})
    ```

    ## Use instead

    ```python
    import functools

    import torch
    from torch import nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

        def predict(self, x):
            return self.fc(x).softmax(-1)

    def logged(method):
        @functools.wraps(method)
        def wrapper(*args, **kwargs):
            return method(*args, **kwargs)

        return wrapper

    def scenario():
        model = Tagger()
        model.forward = logged(model.predict)
        torch.export.export(model, (torch.randn(2, 4),), dynamic_shapes={"x": {0: torch.export.Dim("batch")}})
    ```

    ## Fix

    Safe: the wrapper gets `functools.wraps`.
    """

    code = "ML210"
    name = "hidden-signature"
    targets = ("export",)
    fact = VariadicForward

    def check(self, fact: VariadicForward, run: Run) -> Report | None:
        return Report(
            "torch.export rejects `dynamic_shapes`: this function is the model's `forward`, and gathers the inputs "
            "into one `*args` tuple.",
            causes=[(fact.swap, "it becomes `forward` here") if fact.swap else None],
            advice="decorate a wrapper with `functools.wraps`, name the parameters, or nest the shapes in one tuple",
            trail=fact.function.qualname,
        )

    def fix(self, fact: VariadicForward, run: Run, editor: Editor) -> Fix | None:
        function, captured = fact.function, fact.function.captures()
        wrapped = {
            node.func.id
            for node in ast.walk(function.node)
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in captured
            if any(isinstance(argument, ast.Starred) for argument in node.args)
        }
        if len(wrapped) != 1 or function.is_lambda or editor.where is not fact.where:
            return None
        editor.insert_before(fact.where, f"@{editor.name_for('functools.wraps')}({wrapped.pop()})")
        return editor.safe(f"add `functools.wraps` ({SAME})")
