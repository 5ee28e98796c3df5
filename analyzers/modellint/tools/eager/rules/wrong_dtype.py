from modellint.shapes import Fault
from modellint.tools.eager.rules.base import MisfitRule


class WrongDtype(MisfitRule):
    """A tensor of a dtype that the operation does not take.

    ## Why

    Indices and class labels must be integers, and a layer's input must have the dtype of its weights. `torch.zeros` and
    `torch.randn` make floats unless told otherwise. Under `autocast`, the dtype of a float is taken to be unknown.

    torch raises `RuntimeError: Expected tensor for argument #1 'indices' to have one of the following scalar types` or
    `RuntimeError: mat1 and mat2 must have the same dtype`.

    ## Example

    ```python
    import torch
    from torch import nn

    def scenario():
        embed = nn.Embedding(10, 4)
        embed(torch.zeros(2, 5))  # breaks: eager
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def scenario():
        embed = nn.Embedding(10, 4)
        embed(torch.zeros(2, 5, dtype=torch.long))
    ```
    """

    code = "ML006"
    name = "wrong-dtype"
    fault = Fault.DTYPE
    advice = "convert the tensor, with `long()`, `float()` or `to(dtype)`"
