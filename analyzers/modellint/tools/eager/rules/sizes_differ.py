from modellint.shapes import Fault
from modellint.tools.eager.rules.base import MisfitRule


class SizesDiffer(MisfitRule):
    """Tensors whose sizes do not fit together.

    ## Why

    `cat` and `stack` need equal sizes, arithmetic needs sizes that broadcast, and a matrix product needs equal inner
    sizes. A skip connection is the usual victim: pooling rounds an odd size down, and upsampling does not bring the row
    back.

    torch raises `RuntimeError: Sizes of tensors must match except in dimension 1`, `RuntimeError: stack expects each
    tensor to be equal size` or `RuntimeError: The size of tensor a (3) must match the size of tensor b (4) at
    non-singleton dimension 1`.

    ## Example

    ```python
    import torch
    from torch import nn

    class UNet(nn.Module):
        def forward(self, x):
            low = nn.functional.max_pool2d(x, 2)
            up = nn.functional.interpolate(low, scale_factor=2)
            return torch.cat([x, up], dim=1)  # breaks: eager

    def scenario():
        UNet()(torch.randn(1, 3, 25, 24))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class UNet(nn.Module):
        def forward(self, x):
            low = nn.functional.max_pool2d(x, 2)
            up = nn.functional.interpolate(low, size=x.shape[-2:])
            return torch.cat([x, up], dim=1)

    def scenario():
        UNet()(torch.randn(1, 3, 25, 24))
    ```
    """

    code = "ML002"
    name = "sizes-differ"
    fault = Fault.SIZES
    advice = "resize, pad or transpose one operand so that the sizes agree"
