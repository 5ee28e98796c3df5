import ast

from modellint.findings import Fix
from modellint.interpreter import Function
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.models.layers import descendants, is_layer
from modellint.tools.tracing.functions import LayerInFunction


class LayerInTracedFunction(Rule[LayerInFunction]):
    """A plain function that calls a model is traced.

    ## Why

    A traced function owns no submodules. `torch.jit.trace` must store the weights as constants:
    `RuntimeError: Cannot insert a Tensor that requires grad as a constant`. `torch.no_grad()` does not help.
    FX raises `NameError: module is not installed as a submodule`, even for a layer without weights.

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

    def scenario():
        model = Tagger()
        torch.jit.trace(lambda x: model(x).relu(), torch.randn(2, 4))  # breaks: trace
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        model = Tagger()
        torch.jit.trace(nn.Sequential(model, nn.ReLU()), torch.randn(2, 4))
    ```

    ## Fix

    Unsafe, for `torch.jit.trace`: `requires_grad_(False)` is called first, so the model no longer trains afterwards.
    """

    code = "ML211"
    name = "layer-in-traced-function"
    targets = ("fx", "trace")
    fact = LayerInFunction

    def check(self, fact: LayerInFunction, run: Run) -> Report | None:
        layer = fact.layer.class_name
        if run.target == "fx":
            message = f"FX stops: this function calls a `{layer}`, and a function has no submodules."
        elif fact.is_script:
            message = "torch.jit.trace stops: this function calls a script module that is no part of the trace."
        else:
            message = f"torch.jit.trace stops: this function calls a `{layer}` whose parameters require grad."
        advice = "trace a module that holds the model and does this in its `forward`"
        return Report(message, causes=[(fact.used, "the layer is called here")], advice=advice)

    def fix(self, fact: LayerInFunction, run: Run, editor: Editor) -> Fix | None:
        if run.target != "trace" or fact.is_script or editor.where is not fact.where:
            return None
        variables = fact.call.frame.vars
        holders = [name for name, value in variables.items() if is_layer(value) and fact.layer in descendants(value)]
        body = fact.function.node if isinstance(fact.function, Function) else fact.where.node
        used = {node.id for node in ast.walk(body) if isinstance(node, ast.Name)}
        name = next((name for name in holders if name in used), None)
        if name is None:
            return None
        editor.insert_before(fact.where.statement(), f"{name}.requires_grad_(False)")
        return editor.unsafe(f"freeze `{name}` first (same outputs; it no longer trains afterwards)")
