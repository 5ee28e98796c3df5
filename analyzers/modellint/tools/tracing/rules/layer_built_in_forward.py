from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.tracing import unregistered
from modellint.tools.tracing.fixes import submodules
from modellint.tools.tracing.lookups import is_lookup


class LayerBuiltInForward(Rule[unregistered.UnregisteredLayer]):
    """A layer that `forward` makes and then calls.

    ## Why

    FX can call only the submodules that the root had when tracing began:
    `NameError: module is not installed as a submodule`. A slice of a `Sequential` is a new layer too. `torch.compile`
    fails when the new layer has weights: `Unsupported: Attempted to use torch.nn.Parameter() constructor with Dynamo`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return nn.ReLU()(x)  # breaks: fx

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
            self.relu = nn.ReLU()

        def forward(self, x):
            return self.relu(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: the layer moves to `__init__`, when its arguments are known there. A model that was saved whole before lacks
    it. A layer with weights also adds checkpoint keys, and dropout then follows `.eval()`.

    Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML413"
    name = "layer-built-in-forward"
    targets = ("fx", "compile")
    fact = unregistered.UnregisteredLayer
    is_local = True

    def check(self, fact: unregistered.UnregisteredLayer, run: Run) -> Report | None:
        if not fact.built_in_forward or is_lookup(fact):
            return None
        made = [(fact.layer.where, "made here")]
        if "slice_of" in fact.layer.notes:
            message = "FX stops here: a slice of a container is a new layer, and not a registered submodule."
            return Report(message, causes=made, advice="loop over the slice and call each layer")
        message = f"FX stops here: this `{fact.layer.class_name}` is made during the call, so it is not a submodule."
        return Report(
            message, causes=made, advice="make it in `__init__`, or call the function in `torch.nn.functional`"
        )

    def fix(self, fact: unregistered.UnregisteredLayer, run: Run, editor: Editor) -> Fix | None:
        move = partial(submodules.build_in_init, layer=fact.layer, has_state=fact.has_parameters)
        return first_fix(fact.layer.where, editor, move)
