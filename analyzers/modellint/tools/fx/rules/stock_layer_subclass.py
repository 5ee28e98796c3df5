from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.facts import StockLayerTraced
from modellint.tools.fx.fixes import leaves
from modellint.tools.tracing.fixes import call_sites


class StockLayerSubclass(Rule[StockLayerTraced]):
    """A subclass of a `torch.nn` layer whose `forward` cannot be traced.

    ## Why

    FX keeps a layer whole only when its class is defined in `torch.nn`. It traces into a subclass, even one with no
    `forward` of its own. Batch and instance norms, recurrent layers, attention and transformer layers test their
    input's rank: `TraceError: symbolically traced variables cannot be used as inputs to control flow`. Calling
    `layer.forward(x)` in place of `layer(x)` leads FX into the same code, and so does tracing the layer itself.

    ## Example

    ```python
    import torch
    from torch import nn

    class Norm(nn.BatchNorm1d):
        def __init__(self, size):
            super().__init__(size, eps=1e-3)

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm = Norm(4)

        def forward(self, x):
            return self.norm(x)  # breaks: fx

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
            self.norm = nn.BatchNorm1d(4, eps=1e-3)

        def forward(self, x):
            return self.norm(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe, for a root that takes one input: it is traced inside an `nn.Sequential`, where it stays one node. A subclass
    that is used as a child becomes a leaf, through a small mixin.
    """

    code = "ML414"
    name = "stock-layer-subclass"
    targets = ("fx",)
    fact = StockLayerTraced

    def check(self, fact: StockLayerTraced, run: Run) -> Report | None:
        base = fact.base.removeprefix("torch.")
        if fact.is_root:
            message = f"FX stops here: the root is never a leaf, and the `forward` of `{base}` tests its input."
            # A function that only makes a layer is seldom the maker of a model.
            is_part = not run.real and not (run.conversion and run.conversion.examples)
            advice = "trace a module that holds it, such as `nn.Sequential(layer)`"
            return Report(message, advice=advice, root_only=True, info=is_part)
        if fact.cls is None:
            message = f"FX stops here: calling `forward` goes past the leaf, and that of `{base}` tests its input."
            return Report(message, advice="call the layer itself")
        message = (
            f"FX stops here: `{fact.cls.name}` is no leaf, and the `forward` it has from `{base}` tests its input."
        )
        advice = f"use `{base}` itself, or make `{fact.cls.name}` a leaf"
        return Report(message, causes=[(fact.cls.where, "the subclass")], advice=advice)

    def fix(self, fact: StockLayerTraced, run: Run, editor: Editor) -> Fix | None:
        if fact.cls is not None:
            is_child = run.conversion is not None and getattr(run.conversion.model, "cls", None) is not fact.cls
            return leaves.mark(fact.cls, editor) if is_child else None
        takes_more = fact.base.endswith(("Attention", "Transformer", "TransformerDecoder", "TransformerDecoderLayer"))
        if not fact.is_root or takes_more or not run.conversion or not run.real:
            return None
        if run.conversion.options.concrete_args or any(len(call.values()) > 1 for call in run.conversion.examples):
            return None
        return first_fix(run.conversion.where, editor, call_sites.in_sequential)
