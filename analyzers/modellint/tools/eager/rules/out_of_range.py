from modellint.shapes import Fault
from modellint.tools.eager.rules.base import MisfitRule


class OutOfRange(MisfitRule):
    """An index, a kernel or another argument that does not fit a size.

    ## Why

    An index must lie within its axis, a kernel within the padded input, and `topk` cannot take more than there is. A
    feature map that has shrunk to nothing is the usual cause: the input is too small for the network's depth.

    torch raises `RuntimeError: Kernel size can't be greater than actual input size`, `IndexError: index 5 is out of
    bounds for dimension 0 with size 2` or `RuntimeError: selected index k out of range`.

    ## Example

    ```python
    import torch
    from torch import nn

    def scenario():
        model = nn.Sequential(nn.Conv2d(3, 8, 3, stride=2), nn.MaxPool2d(2), nn.Conv2d(8, 8, 3))
        model(torch.randn(1, 3, 8, 8))  # breaks: eager
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def scenario():
        model = nn.Sequential(nn.Conv2d(3, 8, 3, stride=2), nn.MaxPool2d(2), nn.Conv2d(8, 8, 3))
        model(torch.randn(1, 3, 32, 32))
    ```
    """

    code = "ML007"
    name = "out-of-range"
    fault = Fault.RANGE
    advice = "use a larger input, or an argument that fits this size"
