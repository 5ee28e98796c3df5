from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Use
from modellint.tools.tracing.fixes import call_sites, hiding
from modellint.tools.tracing.traced_values import is_root_argument, why_traced


class TracedItemAssignment(Rule[TensorUse]):
    """Item assignment on a traced value.

    ## Why

    `TypeError: 'Proxy' object does not support item assignment`. That includes `y[:, :2] *= s`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            y = x * 2
            y[:, :2] = 0  # breaks: fx
            return y

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            y = x * 2
            return torch.cat([torch.zeros_like(y[:, :2]), y[:, 2:]], dim=1)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: code that calls no layer moves into a function behind `torch.fx.wrap`. FX records it as one call, so it is not
    quantized. This is unsafe when TorchScript would need a type that is not known. For the `**kwargs` of the root, the
    real call traces the model inside an `nn.Sequential`, which is unsafe: its keys start with `0.`.

    Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML410"
    name = "traced-item-assignment"
    targets = ("fx",)
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor = fact.tensor
        if fact.use is not Use.SET_ITEM:
            return None
        advice = "build a new tensor with `torch.cat`, `torch.where` or `masked_fill`"
        return Report(
            "FX stops here: a traced value does not support item assignment.",
            causes=[why_traced(tensor)],
            advice=advice,
            root_only=is_root_argument(tensor),
        )

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if is_root_argument(fact.tensor):
            return call_sites.for_root_argument(fact.tensor, run, editor)
        return first_fix(fact.where, editor, hiding.hide_statement)
