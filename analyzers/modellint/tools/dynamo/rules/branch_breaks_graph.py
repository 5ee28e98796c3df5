from functools import partial

from modellint.lint.queries import Rewrite
from modellint.models.tensors import Kind
from modellint.tools.dynamo.facts import Break, Cause
from modellint.tools.dynamo.rules.base import BreakRule
from modellint.tools.tracing.fixes import branches, in_graph


class BranchBreaksGraph(BreakRule):
    """A test on tensor values splits a compiled model.

    ## Why

    Dynamo traces with tensors that hold no values, so it ends the graph at the test, lets Python decide, and compiles
    what follows on its own. Nothing is fused across the break, and on a GPU the test waits for all queued work. A draw
    from `random` counts as a tensor. Under `fullgraph=True` this is an error, ML401.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            if x.sum() > 0:  # breaks: compile
                return self.fc(x)
            return -x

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
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return torch.cond(x.sum() > 0, lambda: self.fc(x), lambda: -x)

    def scenario():
        graphs = []
        torch.compile(Net(), backend=lambda graph, _: graphs.append(graph) or graph)(torch.randn(2, 4))
        assert len(graphs) == 1
    ```

    ## Fix

    Unsafe: `torch.where` where both sides are elementwise, and otherwise `torch.cond`, when each side is one expression
    that changes nothing and both are known to give the same shape and dtype.
    """

    code = "MLD01"
    name = "branch-breaks-graph"
    causes = (Cause.BRANCH,)

    def rewrites(self, fact: Break) -> list[Rewrite]:
        if getattr(fact.subject, "kind", None) is not Kind.TENSOR:
            return []
        return [branches.select_with_where, partial(in_graph.select_with_cond, tested=fact.where, aliases=fact.aliases)]
