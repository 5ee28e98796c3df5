from modellint.lint.rule import Report, Rule, Run
from modellint.tools.onnx import facts
from modellint.tools.onnx.operators import table


class UntranslatableOperator(Rule[facts.Untranslated]):
    """The exporter has no ONNX translation for this operator.

    ## Why

    The capture succeeds, and the next step raises: `No ONNX function found for aten.cummax`, or with `dynamo=False`,
    `UnsupportedOperatorError`. Each exporter has its own gaps. The legacy one also refuses adaptive pooling to a size
    that does not divide the input's.

    The list is measured on torch 2.14.1 and onnxscript 0.7.2, and with a newer onnxscript this is only a warning. An
    operation that no output depends on is dropped, and is not reported. With a `custom_translation_table` or a
    registered symbolic function, the verdict is `unknown`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return torch.cummax(x, 1).values  # breaks: onnx

    def scenario():
        torch.onnx.export(Net(), (torch.randn(2, 4),))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            earlier = torch.ones(4, 4).tril().bool()
            return x[:, None].masked_fill(~earlier, -torch.inf).amax(2)

    def scenario():
        torch.onnx.export(Net(), (torch.randn(2, 4),))
    ```
    """

    code = "ML470"
    name = "untranslatable-operator"
    targets = ("onnx",)
    fact = facts.Untranslated

    def check(self, fact: facts.Untranslated, run: Run) -> Report | None:
        if fact.opset is not None:
            return None
        is_legacy = run.given(facts.OnnxOptions).via == facts.LEGACY
        package = "torch" if is_legacy else "onnxscript"
        measured = tuple(map(int, table()["versions"][package].split(".")))
        is_newer = (run.project.version(package) or ()) > measured
        message = f"The {'legacy ' * is_legacy}ONNX exporter raises: it has no translation for {fact.what}."
        message += f" A newer {package} may have one." * is_newer
        advice = "write it with other operators"
        if not is_legacy:
            advice += ", or pass a `custom_translation_table`"
        elif fact.default_has_it:
            advice += ", or export with `dynamo=True`"
        return Report(message, advice=advice, possible=is_newer)
