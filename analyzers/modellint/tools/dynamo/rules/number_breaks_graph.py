from functools import partial

from modellint.lint.queries import Rewrite
from modellint.tools.dynamo.facts import Break, Cause
from modellint.tools.dynamo.fixes import numbers
from modellint.tools.dynamo.rules.base import BreakRule


class NumberBreaksGraph(BreakRule):
    """`.item()`, `.tolist()` or a tensor used as a number splits a compiled model.

    ## Why

    A plain `torch.compile` call does not capture numbers that come out of tensors, even out of constant ones. That
    covers `int()`, `float()` and `bool()`, a tensor as a size, a slice bound or an index, and `np.random`'s scalar
    draws.

    `fullgraph=True` and `torch._dynamo.config.capture_scalar_outputs` keep the number in the graph. Python then cannot
    look at it: a test or a `range` on it is the next break, or an error.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch._dynamo.utils import counters

    class Net(nn.Module):
        def forward(self, x):
            scale = x.abs().max().item()  # breaks: compile
            return x / scale

    def scenario():
        torch.compile(Net(), backend="eager")(torch.randn(2, 4))
        assert not counters["graph_break"]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch._dynamo.utils import counters

    class Net(nn.Module):
        def forward(self, x):
            scale = x.abs().max().detach()
            return x / scale

    def scenario():
        torch.compile(Net(), backend="eager")(torch.randn(2, 4))
        assert not counters["graph_break"]
    ```

    ## Fix

    Unsafe: the tensor is kept, where the number goes only into tensor arithmetic or a check. Otherwise the capture
    switches are turned on, provided that the whole model was followed and Python never needs the number.
    """

    code = "MLD03"
    name = "number-breaks-graph"
    causes = (Cause.SCALAR,)

    def rewrites(self, fact: Break) -> list[Rewrite]:
        return [partial(numbers.keep_tensor, tensor=fact.subject), numbers.python_product]
