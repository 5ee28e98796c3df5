from modellint.rules.rule import Report, Rule, Run
from modellint.rules.swaps.evidence import line_of
from modellint.semantics.tools.results import ResultSaved


class PythonFunctionSaved(Rule[ResultSaved]):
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

    None. Write it with plain operations, at least under `if torch.jit.is_tracing():`.
    """

    code = "ML213"
    name = "python-function-saved"
    targets = ("trace",)
    fact = ResultSaved

    def check(self, fact: ResultSaved, run: Run) -> Report | None:
        usage, conversion = fact.result.usage, fact.result.conversion
        if usage is None or not usage.functions:
            return None
        cls, where = usage.functions[0]
        return Report(
            f"Saving the traced module raises: `{cls.name}` stays a call into Python, which cannot be stored.",
            where=where,
            causes=[(fact.where, "saved here"), (conversion.where, "traced here")],
            advice="write it with plain operations, at least under `if torch.jit.is_tracing():`",
            trail=f"traced at {line_of(conversion.where, run)} > {where.frame.name}",
        )
