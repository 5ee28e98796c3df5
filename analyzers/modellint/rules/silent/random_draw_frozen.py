from modellint.modes import tracing
from modellint.rules.rule import Report, Rule, Run
from modellint.rules.traced_values import TOOLS


class RandomDrawFrozen(Rule[tracing.RandomDraw]):
    """A random value that is drawn once, at trace time.

    ## Why

    A tracer records only operations on traced values. Nothing raises: every later call reuses the one draw, so noise is
    constant and LayerDrop keeps whichever layers it happened to keep. FX also freezes `torch.rand` and the like when no
    argument is traced. `jit.trace` and `torch.export` record those, and freeze only `random` and `numpy.random`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x + torch.randn(4)  # breaks: fx

    def scenario():
        graph = torch.fx.symbolic_trace(Net())
        assert not torch.equal(graph(torch.ones(2, 4)), graph(torch.ones(2, 4)))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x + torch.randn_like(x[0])

    def scenario():
        graph = torch.fx.symbolic_trace(Net())
        assert not torch.equal(graph(torch.ones(2, 4)), graph(torch.ones(2, 4)))
    ```

    ## Fix

    None: the right change depends on what the code is for.
    """

    code = "ML502"
    name = "random-draw-frozen"
    targets = ("fx", "trace", "export")
    fact = tracing.RandomDraw

    def check(self, fact: tracing.RandomDraw, run: Run) -> Report | None:
        message = f"{TOOLS[run.target]} draws this value once, and every later call reuses it."
        advice = "draw with a torch function that takes a traced argument, such as `torch.rand_like(x)`"
        return Report(message, advice=advice, silent=True)
