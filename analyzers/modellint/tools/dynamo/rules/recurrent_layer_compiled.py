from modellint.lint.rule import Rule
from modellint.tools.dynamo.facts import Break


class RecurrentLayerCompiled(Rule[Break]):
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
