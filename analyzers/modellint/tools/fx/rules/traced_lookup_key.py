from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.tools.tracing.fixes import call_sites
from modellint.tools.tracing.lookups import is_lookup
from modellint.tools.tracing.traced_values import is_root_argument, why_traced


class TracedLookupKey(Rule[TensorUse]):
    """A function or layer is picked by a tensor, or by an argument of the root.

    ## Why

    FX makes a Proxy of every argument of the root, even of a string with a default, and a Proxy is no key: `KeyError:
    Proxy(kind)`, or for a list `TypeError: 'Proxy' object cannot be interpreted as an integer`. The same lookup is fine
    in a child whose parent passes a constant.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.acts = nn.ModuleDict({"relu": nn.ReLU(), "tanh": nn.Tanh()})

        def forward(self, x, kind: str = "relu"):
            return self.acts[kind](x)  # breaks: fx script

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self, kind="relu"):
            super().__init__()
            self.act = {"relu": nn.ReLU, "tanh": nn.Tanh}[kind]()

        def forward(self, x):
            return self.act(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe, for an argument of the root that has a default: the real call gets `concrete_args`. With no call in sight,
    `forward` takes the default while FX traces it. Either way the graph refuses any other value.

    Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML103"
    name = "traced-lookup-key"
    targets = ("fx",)
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        if not is_lookup(fact):
            return None
        is_argument = is_root_argument(fact.tensor)
        if is_argument:
            advice = "choose in `__init__`, trace a wrapper module that passes a constant, or pass `concrete_args`"
        else:
            advice = "run every choice, and select the result with `torch.where` or `index_select`"
        message = "FX stops here: the key of this lookup is traced, so it cannot pick a function or layer."
        return Report(message, causes=[why_traced(fact.tensor)], advice=advice, root_only=is_argument)

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        return call_sites.for_root_argument(fact.tensor, run, editor)
