from modellint.lint.rule import Report, Rule, Run
from modellint.tools.dynamo import mode


class RecurrentLayerCompiled(Rule[mode.RecurrentLayerCall]):
    """`nn.RNN`, `nn.LSTM` or `nn.GRU` under `torch.compile(fullgraph=True)`.

    ## Why

    `Unsupported: Attempted to wrap RNN, GRU, or LSTM`. The cells, such as `nn.GRUCell`, compile. So do the layers when
    `torch._dynamo.config.allow_rnn` is set, which is experimental.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.gru = nn.GRU(4, 4)

        def forward(self, x):
            return self.gru(x)[0][-1]  # breaks: compile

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
            self.cell = nn.GRUCell(4, 4)

        def forward(self, x):
            state = torch.zeros(4)
            for step in x:
                state = self.cell(step, state)
            return state

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    None: the right change depends on what the code is for.
    """

    code = "ML421"
    name = "recurrent-layer-compiled"
    targets = ("compile",)
    fact = mode.RecurrentLayerCall

    def check(self, fact: mode.RecurrentLayerCall, run: Run) -> Report | None:
        message = f"torch.compile stops here: it does not trace `{fact.layer.class_name}`."
        advice = "loop over the matching cell, or compile without `fullgraph=True`"
        return Report(message, causes=[(fact.layer.where, "made here")], advice=advice)
