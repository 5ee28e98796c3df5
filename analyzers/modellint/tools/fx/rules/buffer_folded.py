from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx import buffers as fx_buffers


class BufferFolded(Rule[fx_buffers.FoldedBuffer]):
    """A buffer that FX folds into a constant, which no checkpoint or update reaches.

    ## Why

    Buffers are not traced, so arithmetic on buffers alone runs once, and the graph keeps only the result. Outputs match
    and nothing raises, but the buffer's key is missing from the graph's `state_dict`, and loading a checkpoint no
    longer changes it. This is a warning when the result is trained with QAT or its `state_dict` is used, and otherwise
    `info`. It is always a warning when `forward` also updates the buffer, as a running mean is: outputs then differ.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("variance", torch.ones(4))

        def forward(self, x):
            return x * self.variance.rsqrt()  # breaks: fx

    def scenario():
        graph = torch.fx.symbolic_trace(Net())
        assert "variance" in graph.state_dict()
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("variance", torch.ones(4))

        def forward(self, x):
            return x * self.variance.rsqrt()

    def scenario():
        tracer, model = torch.fx.Tracer(), Net()
        tracer.proxy_buffer_attributes = True
        graph = torch.fx.GraphModule(model, tracer.trace(model))
        assert "variance" in graph.state_dict()
    ```

    ## Fix

    None: the right change depends on what the code is for.
    """

    code = "ML507"
    name = "buffer-folded"
    targets = ("fx",)
    fact = fx_buffers.FoldedBuffer

    def check(self, fact: fx_buffers.FoldedBuffer, run: Run) -> Report | None:
        conversion = run.conversion
        matters = conversion is not None and (
            "qat" in conversion.tool or any("state_dict" in name for name in conversion.later)
        )
        advice = "make this module an FX leaf, or trace with `proxy_buffer_attributes = True`"
        if fact.updated is not None:
            message = f"FX keeps using the first value of `{fact.name}` here: this runs once, at trace time."
            return Report(message, causes=[(fact.updated, "the graph updates it here")], advice=advice, silent=True)
        message = f"FX leaves the buffer `{fact.name}` out of the graph's state_dict: this runs once, at trace time."
        return Report(message, advice=advice, silent=True, info=not matters)
