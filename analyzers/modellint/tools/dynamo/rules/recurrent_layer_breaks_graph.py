from modellint.tools.dynamo.facts import Cause
from modellint.tools.dynamo.rules.base import BreakRule


class RecurrentLayerBreaksGraph(BreakRule):
    """`nn.RNN`, `nn.LSTM` or `nn.GRU` splits a compiled model.

    ## Why

    Dynamo runs these layers in Python, unless the experimental `torch._dynamo.config.allow_rnn` is set. The cells, such
    as `nn.GRUCell`, compile. Under `fullgraph=True` this is an error, ML421.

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

    def scenario():
        graphs = []
        torch.compile(Net(), backend=lambda graph, _: graphs.append(graph) or graph)(torch.randn(2, 4))
        assert len(graphs) == 1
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

    def scenario():
        graphs = []
        torch.compile(Net(), backend=lambda graph, _: graphs.append(graph) or graph)(torch.randn(2, 4))
        assert len(graphs) == 1
    ```

    ## Fix

    None: a loop over the cell has other checkpoint keys, and is not always faster.
    """

    code = "MLD07"
    name = "recurrent-layer-breaks-graph"
    causes = (Cause.RECURRENT,)
