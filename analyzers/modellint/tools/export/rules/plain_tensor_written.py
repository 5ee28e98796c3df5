from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export import facts
from modellint.tools.export.fixes import state
from modellint.tools.tracing.capture import CaptureOptions


class PlainTensorWritten(Rule[facts.ConstantWritten]):
    """`forward` writes into a tensor that is a plain attribute.

    ## Why

    Export keeps such a tensor as a constant. It accepts the write, but `run_decompositions`, which the ONNX exporter
    and most backends call, does not: `RuntimeError: Constant cache is mutated in the forward method. Pls register it as
    buffer`. Where neither is in sight, this is `info`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.cache = torch.zeros(2, 4)

        def forward(self, x):
            self.cache[0] = x[0]  # breaks: export
            return x + self.cache

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),)).run_decompositions()
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("cache", torch.zeros(2, 4), persistent=False)

        def forward(self, x):
            self.cache[0] = x[0]
            return x + self.cache

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),)).run_decompositions()
    ```

    ## Fix

    Unsafe: the attribute becomes a buffer that stays out of the checkpoint. `.to()` then moves it with the model.
    """

    code = "ML439"
    name = "plain-tensor-written"
    targets = ("export",)
    fact = facts.ConstantWritten

    def check(self, fact: facts.ConstantWritten, run: Run) -> Report | None:
        is_onnx = run.given(CaptureOptions).onnx
        is_decomposed = is_onnx or (run.conversion is not None and "run_decompositions" in run.conversion.later)
        step = "The ONNX export" if is_onnx else "`run_decompositions` of the exported program"
        message = f"{step} fails: this changes `{fact.name}` in place, and that is a plain attribute."
        causes = [(fact.made, "set here")] if fact.made else []
        return Report(message, causes=causes, advice="register it with `register_buffer`", info=not is_decomposed)

    def fix(self, fact: facts.ConstantWritten, run: Run, editor: Editor) -> Fix | None:
        is_near = fact.made is not None and fact.made.path == editor.where.path
        return first_fix(fact.made, editor, state.as_buffer) if fact.made and is_near else None
