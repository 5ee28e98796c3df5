from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.onnx import facts, fixes


class OpsetTooOld(Rule[facts.Untranslated]):
    """The legacy exporter can translate this operator only to a newer opset.

    ## Why

    With `dynamo=False`, `opset_version` decides which operators exist: `Exporting the operator 'aten::tril' to ONNX
    opset version 11 is not supported. Support for this operator was added in version 14`. The usual causes are
    attention (14), `triu` and `tril` (14), `grid_sample` (16) and `einsum` (12).

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x.tril()  # breaks: onnx

    def scenario():
        torch.onnx.export(Net(), (torch.randn(2, 4),), "net.onnx", dynamo=False, opset_version=11)
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x.tril()

    def scenario():
        torch.onnx.export(Net(), (torch.randn(2, 4),), "net.onnx", dynamo=False, opset_version=14)
    ```

    ## Fix

    Unsafe: a literal `opset_version` is raised, if the call is in the same file.
    """

    code = "ML471"
    name = "opset-too-old"
    targets = ("onnx",)
    fact = facts.Untranslated

    def check(self, fact: facts.Untranslated, run: Run) -> Report | None:
        if fact.opset is None:
            return None
        asked = run.given(facts.OnnxOptions).opset
        message = f"The legacy ONNX exporter raises: {fact.what} needs opset {fact.opset}, not {asked}."
        return Report(message, advice=f"pass `opset_version={fact.opset}` or more")

    def fix(self, fact: facts.Untranslated, run: Run, editor: Editor) -> Fix | None:
        if run.conversion is None or run.conversion.where.path != editor.where.path:
            return None
        needed = max(one.opset or 0 for one in run.conversion.facts if isinstance(one, facts.Untranslated))
        return first_fix(run.conversion.where, Editor(run.conversion.where), partial(fixes.with_opset, opset=needed))
