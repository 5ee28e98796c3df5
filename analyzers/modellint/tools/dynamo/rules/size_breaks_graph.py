from modellint.tools.dynamo.facts import Cause
from modellint.tools.dynamo.rules.base import BreakRule


class SizeBreaksGraph(BreakRule):
    """An operation whose size depends on tensor values splits a compiled model.

    ## Why

    A mask as an index, `nonzero`, `unique`, `bincount`, one-argument `where` and `repeat_interleave` by a tensor give
    sizes that Dynamo cannot know. Assigning through a mask, as in `x[mask] = 0`, is fine.

    `fullgraph=True` and `torch._dynamo.config.capture_dynamic_output_shape_ops` keep them in the graph, as long as
    Python does not test or loop over the size.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch._dynamo.utils import counters

    class Net(nn.Module):
        def forward(self, x):
            return x[x > 0].sum()  # breaks: compile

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
            return torch.where(x > 0, x, 0).sum()

    def scenario():
        torch.compile(Net(), backend="eager")(torch.randn(2, 4))
        assert not counters["graph_break"]
    ```

    ## Fix

    Unsafe: the capture switches are turned on, provided that the whole model was followed and Python never needs the
    size.
    """

    code = "MLD04"
    name = "size-breaks-graph"
    causes = (Cause.SIZE,)
