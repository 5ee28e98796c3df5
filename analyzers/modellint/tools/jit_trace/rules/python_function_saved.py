from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.evidence import line_of
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.jit_trace.fixes import plain_while_tracing
from modellint.tools.tracing.results import FunctionSaved


class PythonFunctionSaved(Rule[FunctionSaved]):
    """A traced module that applies an `autograd.Function` is saved.

    ## Why

    `torch.jit.trace` records the function as a call back into Python. The traced module runs, and then saving it
    raises `RuntimeError: Could not export Python function call 'Round'`.

    ## Example

    ```python
    import io

    import torch
    from torch import nn

    class Round(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.round()

        @staticmethod
        def backward(ctx, gradient):
            return gradient

    class Quantizer(nn.Module):
        def forward(self, x):
            return Round.apply(x)  # breaks: trace

    def scenario():
        torch.jit.save(torch.jit.trace(Quantizer(), torch.randn(4)), io.BytesIO())
    ```

    ## Use instead

    ```python
    import io

    import torch
    from torch import nn

    class Quantizer(nn.Module):
        def forward(self, x):
            return x + (x.round() - x).detach()

    def scenario():
        torch.jit.save(torch.jit.trace(Quantizer(), torch.randn(4)), io.BytesIO())
    ```

    ## Fix

    Unsafe: under `torch.jit.is_tracing()` the call gives way to the operations of its `forward`, if that does not use
    its context, or only saves things there and returns one expression. The traced module loses the custom gradient.
    """

    code = "ML213"
    name = "python-function-saved"
    targets = ("trace",)
    fact = FunctionSaved

    def check(self, fact: FunctionSaved, run: Run) -> Report | None:
        return Report(
            f"Saving the traced module raises: `{fact.cls.name}` stays a call into Python, which cannot be stored.",
            causes=[(fact.saved, "saved here"), (fact.traced, "traced here")],
            advice="write it with plain operations, at least under `if torch.jit.is_tracing():`",
            trail=f"traced at {line_of(fact.traced, run)} > {fact.where.frame.name}",
        )

    def fix(self, fact: FunctionSaved, run: Run, editor: Editor) -> Fix | None:
        return plain_while_tracing(fact.where, editor, fact.cls) if editor.where is fact.where else None
