from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.tracing import unregistered
from modellint.tools.tracing.fixes import submodules


class UnregisteredLayer(Rule[unregistered.UnregisteredLayer]):
    """A layer that is called but is no submodule, as in a plain list.

    ## Why

    FX refers to a layer by its path from the root: `NameError: module is not installed as a submodule`. `jit.trace`
    takes the layer's weights for constants: `RuntimeError: Cannot insert a Tensor that requires grad as a constant`.
    Such a layer is also missing from `parameters()` and `state_dict()`, so it is neither trained nor saved.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = [nn.Linear(4, 4), nn.Linear(4, 2)]  # breaks: fx trace

        def forward(self, x):
            for layer in self.layers:
                x = layer(x)
            return x

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 2)])

        def forward(self, x):
            for layer in self.layers:
                x = layer(x)
            return x

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: the list or dict becomes an `nn.ModuleList` or `nn.ModuleDict`. Outputs stay the same, but its layers are
    then trained, follow `.eval()`, and add checkpoint keys.
    """

    code = "ML412"
    name = "unregistered-layer"
    targets = ("fx", "trace")
    fact = unregistered.UnregisteredLayer

    def check(self, fact: unregistered.UnregisteredLayer, run: Run) -> Report | None:
        if fact.built_in_forward or (run.target == "trace" and not fact.is_trainable):
            return None
        name = fact.layer.class_name
        if run.target == "fx":
            message = f"FX stops at the call of this `{name}`: it is not a registered submodule."
        else:
            message = f"jit.trace stops at the call of this `{name}`: its weights are not registered parameters."
        advice = (
            "keep it in an `nn.ModuleList` or `nn.ModuleDict`"
            if fact.holder
            else "assign it to an attribute in `__init__`"
        )
        causes = [(fact.where, "called here"), (fact.layer.where, "made here")]
        return Report(message, fact.holder, causes, advice)

    def fix(self, fact: unregistered.UnregisteredLayer, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.holder, editor, submodules.module_container) if fact.holder else None
