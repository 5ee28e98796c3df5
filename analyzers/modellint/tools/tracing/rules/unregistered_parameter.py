from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools import TOOLS
from modellint.tools.tracing import unregistered
from modellint.tools.tracing.fixes import submodules


class UnregisteredParameter(Rule[unregistered.UnregisteredParameter]):
    """A parameter that is used but not registered, as in a plain list.

    ## Why

    FX refers to a parameter by its path from the root: `NameError: parameter is not a member of this module`.
    `jit.trace` takes it for a constant: `RuntimeError: Cannot insert a Tensor that requires grad as a constant`. The
    same holds for a global parameter, and under FX for one that is made in `forward`. Such a parameter is also missing
    from `parameters()` and `state_dict()`, so it is neither trained nor saved.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.gains = [nn.Parameter(torch.ones(4)) for _ in range(2)]  # breaks: fx trace

        def forward(self, x):
            return x * self.gains[0] + self.gains[1]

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
            self.gains = nn.ParameterList([nn.Parameter(torch.ones(4)) for _ in range(2)])

        def forward(self, x):
            return x * self.gains[0] + self.gains[1]

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: the list or dict becomes an `nn.ParameterList` or `nn.ParameterDict`. Outputs stay the same, but its
    parameters are then trained, and add checkpoint keys.
    """

    code = "ML422"
    name = "unregistered-parameter"
    targets = ("fx", "trace")
    fact = unregistered.UnregisteredParameter

    def check(self, fact: unregistered.UnregisteredParameter, run: Run) -> Report | None:
        if not (fact.meets_traced if run.target == "fx" else fact.is_trainable and not fact.built_in_forward):
            return None
        message = f"{TOOLS[run.target].title} stops where this parameter is used: it is not registered in the model."
        advice = (
            "keep it in an `nn.ParameterList` or `nn.ParameterDict`, or its layer in an `nn.ModuleList`"
            if fact.holder
            else "assign it to an attribute in `__init__`"
        )
        return Report(message, fact.holder or fact.made, [(fact.where, "used here"), (fact.made, "made here")], advice)

    def fix(self, fact: unregistered.UnregisteredParameter, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.holder, editor, submodules.module_container) if fact.holder else None
