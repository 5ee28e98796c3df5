from modellint.lint.rule import Report, Rule, Run
from modellint.tools.jit_trace import mode
from modellint.tools.tracing.capture import CaptureOptions


class UntraceableOutput(Rule[mode.OddResult]):
    """The root returns something that `jit.trace` cannot output.

    ## Why

    `jit.trace` outputs tensors, in tuples and lists. A dict gives
    `RuntimeError: Encountering a dict at the output of the tracer might cause the trace to be incorrect`, unless
    `strict=False`. None, a Python number, or a list of lists or tuples gives `RuntimeError: Only tensors, lists, tuples
    of tensors, or dictionary of tensors can be output from traced functions`. The legacy ONNX exporter accepts dicts,
    nested lists and None. Attention with `need_weights=False` gives None for its weights.

    A parameter or buffer that is returned as it is, and alone, gives `RuntimeError: outputs_[i]->uses().empty()
    INTERNAL ASSERT FAILED`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return {"scores": x * 2}  # breaks: trace

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return (x * 2,)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    None: the right change depends on what the code is for.
    """

    code = "ML416"
    name = "untraceable-output"
    targets = ("trace",)
    fact = mode.OddResult

    def check(self, fact: mode.OddResult, run: Run) -> Report | None:
        options = run.given(CaptureOptions)
        if (options.onnx and fact.what != mode.OBJECT) or (fact.what == "a dict" and run.real and not options.strict):
            return None
        advice = "return a tuple of tensors" + (", or pass `strict=False`" if fact.what == "a dict" else "")
        return Report(f"jit.trace stops here: the root's output holds {fact.what}.", advice=advice, root_only=True)
