from functools import partial

from modellint.lint.queries import Rewrite
from modellint.tools.dynamo.facts import Break, Cause
from modellint.tools.dynamo.rules.base import BreakRule
from modellint.tools.tracing.fixes import checks, in_graph


class CheckBreaksGraph(BreakRule):
    """A check of tensor values splits a compiled model.

    ## Why

    Dynamo keeps `assert test` in the graph only when the message is a plain string and the test has no `not`, `and` or
    `or` on tensors. Any other check, such as an `if` that raises, is a branch to it. Under `fullgraph=True` this is an
    error, ML402.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if x.isnan().any():  # breaks: compile
                raise ValueError("the input holds NaN")
            return x * 2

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
        def forward(self, x):
            torch._assert_async(~x.isnan().any(), "the input holds NaN")
            return x * 2

    def scenario():
        graphs = []
        torch.compile(Net(), backend=lambda graph, _: graphs.append(graph) or graph)(torch.randn(2, 4))
        assert len(graphs) == 1
    ```

    ## Fix

    Unsafe: `torch._assert_async` for a tensor, and `torch._check` for a captured number or size. Both raise
    RuntimeError.
    """

    code = "MLD02"
    name = "check-breaks-graph"
    causes = (Cause.CHECK,)

    def rewrites(self, fact: Break) -> list[Rewrite]:
        return [partial(in_graph.assert_in_graph, subject=fact.subject), checks.assert_on_values]
