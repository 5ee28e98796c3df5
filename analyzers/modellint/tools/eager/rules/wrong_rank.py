from modellint.shapes import Fault
from modellint.tools.eager.rules.base import MisfitRule


class WrongRank(MisfitRule):
    """A tensor with the wrong number of axes, or an axis that is not there.

    ## Why

    Most layers take a fixed number of axes, and so does code that unpacks or indexes a shape. A forgotten batch axis is
    the usual cause.

    torch raises `ValueError: expected 4D input (got 3D input)` or `RuntimeError: Expected 3D (unbatched) or 4D
    (batched) input to conv2d`.

    ## Example

    ```python
    import torch
    from torch import nn

    def scenario():
        model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8))
        image = torch.randn(3, 32, 32)
        model(image)  # breaks: eager
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def scenario():
        model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8))
        image = torch.randn(3, 32, 32)
        model(image.unsqueeze(0))
    ```
    """

    code = "ML005"
    name = "wrong-rank"
    fault = Fault.RANK
    advice = "add or remove the axis, with `unsqueeze` or `squeeze`"
