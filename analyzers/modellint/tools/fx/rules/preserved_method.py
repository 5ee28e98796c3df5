import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.evidence import line_of
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.quantization import MethodPreserved
from modellint.tools.tracing.fixes.wrapping import trace_method_instead


class PreservedMethod(Rule[MethodPreserved]):
    """A method that runs layers is kept with `preserved_attributes` or MQBench's `preserve_attr`.

    ## Why

    Fake quantizers for activations are nodes of the graph, and the method is ordinary Python beside it. With torch's
    `preserved_attributes` it even stays bound to the float model. With MQBench only the weight quantizers run.
    Nothing raises, so calibration and accuracy figures are silently those of another model.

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

        def predict(self, x):
            return self.fc(x).softmax(-1)

    def scenario():
        x = torch.randn(2, 4)
        keep = {"preserved_attributes": ["predict"]}  # breaks: fx
        prepared = prepare_qat_fx(Tagger(), get_default_qat_qconfig_mapping(), (x,), keep)
        prepared.predict(x)
        assert prepared.activation_post_process_0.scale != 1  # The input was observed.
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
            return self.fc(x)

        def predict(self, x):
            return self.fc(x).softmax(-1)

    class Predictor(nn.Module):
        def __init__(self, model):
            super().__init__()
            self.model = model

        def forward(self, x):
            return self.model.predict(x)

    def scenario():
        x = torch.randn(2, 4)
        prepared = prepare_qat_fx(Predictor(Tagger()), get_default_qat_qconfig_mapping(), (x,))
        prepared(x)
        assert prepared.activation_post_process_0.scale != 1  # The input was observed.
    ```

    ## Fix

    Unsafe. When the method is all that is used of the prepared model, a wrapper module that calls it is prepared
    instead. Its outputs are then quantized, and checkpoint keys start with `model.`.
    """

    code = "ML205"
    name = "preserved-method"
    targets = ("fx",)
    fact = MethodPreserved

    def check(self, fact: MethodPreserved, run: Run) -> Report | None:
        conversion = fact.result.conversion
        if fact.rebound:
            message = f"`{fact.name}` skips every activation quantizer: it calls layers directly, not the graph."
        else:
            message = f"`{fact.name}` runs without quantization: a preserved method stays bound to the float model."
        used = next((use.where for use in fact.result.uses if use.name == fact.name), None)
        return Report(
            message,
            causes=[
                (used, "it is called here") if used else None,
                (conversion.where, f"prepared here ({conversion.tool})"),
            ],
            advice=f"prepare a wrapper module whose `forward` calls `{fact.name}`",
            silent=True,
            possible=used is None,
            trail=f"{conversion.tool} at {line_of(conversion.where, run)}",
        )

    def fix(self, fact: MethodPreserved, run: Run, editor: Editor) -> Fix | None:
        entries = next(iter(fact.where.enclosing()), None)
        is_used = any(use.name == fact.name for use in fact.result.uses)
        if not isinstance(entries, ast.List) or len(entries.elts) != 1 or not is_used or editor.where is not fact.where:
            return None
        editor.replace(entries, "[]")
        return trace_method_instead(editor, fact.result, fact.name, fact.method)
