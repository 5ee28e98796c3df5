from modellint.lint.evidence import line_of
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.quantization import LeafReplaced


class PatchedLeafReplaced(Rule[LeafReplaced]):
    """A patched `torch.nn` layer is replaced during quantization.

    ## Why

    Quantization builds a new layer from the old one's weights, and raises nothing. A `forward` that was set on the
    old layer or on its class stays behind. `prepare_qat_fx` and MQBench replace linear and convolution layers,
    and torch fuses a batch norm or ReLU that directly follows one.
    `convert_fx` also replaces norms and several activations, and drops hooks that change the data.
    Nothing is reported when the qconfig mapping is not known to cover every layer.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.ao.quantization import get_default_qat_qconfig_mapping
    from torch.ao.quantization.quantize_fx import prepare_qat_fx

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        model = Tagger()
        model.fc.forward = lambda x: nn.Linear.forward(model.fc, x).abs()  # breaks: fx
        x = torch.randn(64, 4)
        prepared = prepare_qat_fx(model, get_default_qat_qconfig_mapping(), (x,))
        assert prepared(x).min() >= 0
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch.ao.quantization import get_default_qat_qconfig_mapping
    from torch.ao.quantization.quantize_fx import prepare_qat_fx

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x).abs()

    def scenario():
        model = Tagger()
        x = torch.randn(64, 4)
        prepared = prepare_qat_fx(model, get_default_qat_qconfig_mapping(), (x,))
        assert prepared(x).min() >= 0
    ```

    ## Fix

    None. Move the logic into the `forward` of the layer's parent.
    """

    code = "ML202"
    name = "patched-leaf-replaced"
    targets = ("fx",)
    fact = LeafReplaced

    def check(self, fact: LeafReplaced, run: Run) -> Report | None:
        what = "hook" if fact.is_hook else "patched `forward`"
        return Report(
            f"The quantized model loses this {what}: `{fact.tool}` replaces the `{fact.layer}` with a new layer.",
            causes=[(fact.step, "the layer is replaced here")],
            advice="move the logic into the `forward` of the layer's parent",
            silent=True,
            trail=f"{fact.tool} at {line_of(fact.step, run)}",
        )
