from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Use
from modellint.tools import TOOLS
from modellint.tools.tracing.fixes import call_sites, hiding
from modellint.tools.tracing.lookups import is_lookup
from modellint.tools.tracing.traced_values import describe, is_root_argument, needs_values, why_traced


class TracedIndex(Rule[TensorUse]):
    """A Python list or tuple indexed by a traced value.

    ## Why

    Python needs a real integer: under FX, `TypeError: list indices must be integers or slices, not Proxy`.
    `torch.export` and `torch.compile` fail when tensor values decide the index: `GuardOnDataDependentSymNode`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            options = [x * 2, -x]
            return options[(x.sum() > 0).long()]  # breaks: fx export compile

    def build():
        return Net(), [(torch.ones(2, 4),), (-torch.ones(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            options = torch.stack([x * 2, -x])
            return options.index_select(0, (x.sum() > 0).long().view(1))[0]

    def build():
        return Net(), [(torch.ones(2, 4),), (-torch.ones(2, 4),)]
    ```

    ## Fix

    Safe: code that calls no layer moves into a function behind `torch.fx.wrap`. FX records it as one call, so it is not
    quantized. This is unsafe when TorchScript would need a type that is not known. That mends only FX.

    Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML415"
    name = "traced-index"
    targets = ("fx", "export", "compile")
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor = fact.tensor
        if fact.use is not Use.KEY or (run.target == "fx" and is_lookup(fact)):
            return None
        if run.target != "fx" and not needs_values(tensor):
            return None
        advice = "stack the items, then use `index_select`" if tensor.holds_data else "index with a constant"
        message = (
            f"{TOOLS[run.target].title} stops here: this index into a Python container depends on {describe(tensor)}."
        )
        return Report(message, causes=[why_traced(tensor)], advice=advice, root_only=is_root_argument(tensor))

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if run.target != "fx":
            return None
        return first_fix(fact.where, editor, hiding.hide_expression) or call_sites.for_root_argument(
            fact.tensor, run, editor
        )
