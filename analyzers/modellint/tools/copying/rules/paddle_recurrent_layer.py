from modellint.tools.copying.catalog import Sort
from modellint.tools.copying.rules.base import CopyingRule


class PaddleRecurrentLayer(CopyingRule):
    """Paddle's `LSTM`, `GRU` and `SimpleRNN` cannot be loaded from a pickle.

    ## Why

    These layers keep an uninitialised tensor for their fused kernel. It is written without complaint, and loading it
    raises `ValueError: Paddle supports CPUPlace, CUDAPlace, ...`. `deepcopy` works, and so does `nn.RNN` over a cell.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.rnn = nn.LSTM(4, 4)  # breaks: pickle

        def forward(self, x):
            return self.rnn(self.fc(x).unsqueeze(1))[0]

    def build():
        return Net(), [(paddle.randn([2, 4]),)]
    ```

    ## Use instead

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.rnn = nn.RNN(nn.LSTMCell(4, 4))

        def forward(self, x):
            return self.rnn(self.fc(x).unsqueeze(1))[0]

    def build():
        return Net(), [(paddle.randn([2, 4]),)]
    ```

    ## Fix

    None: `nn.RNN` has other checkpoint keys, and returns its states in another shape.
    """

    code = "ML319"
    name = "paddle-recurrent-layer"
    targets = ("pickle",)
    sort = Sort.RECURRENT
    advice = "save `state_dict()`, or use `nn.RNN` over a cell"
