from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools import TOOLS
from modellint.tools.tracing import draws
from modellint.tools.tracing.fixes import operations
from modellint.tools.tracing.traced_values import only_reports


class RandomDrawFrozen(Rule[draws.RandomDraw | draws.SeedDropped]):
    """A random value that is drawn once, at trace time.

    ## Why

    A tracer records only operations on traced values. Nothing raises: every later call reuses the one draw, so noise is
    constant and LayerDrop keeps whichever layers it happened to keep. FX also freezes `torch.rand` and the like when no
    argument is traced. `jit.trace`, `torch.export` and Paddle's conversion record their framework's own draws, and
    freeze only `random` and `numpy.random`.

    A draw is not reported when the model seeds it on each call, keeps it for later calls, or reads it only in code that
    is switched off, as LayerDrop is in eval mode, or for its shape. The reverse is reported: no graph keeps a
    `torch.manual_seed`, so a draw that it records after one changes on each call.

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

    Unsafe, under FX: noise that is combined with a traced tensor gets that tensor's `device`, which makes FX record the
    draw. On a GPU the same seed then gives other values.
    """

    code = "ML502"
    name = "random-draw-frozen"
    targets = ("fx", "trace", "export", "to-static")
    fact = (draws.RandomDraw, draws.SeedDropped)

    def check(self, fact: draws.RandomDraw | draws.SeedDropped, run: Run) -> Report | None:
        if isinstance(fact, draws.SeedDropped):
            message = f"{TOOLS[run.target].title} drops this seed, so each call draws other values than the model does."
            advice = "draw once in `__init__`, into a buffer"
            return Report(message, causes=[(fact.drawn, "drawn here")], advice=advice, silent=True)
        if only_reports(fact.where):
            return None
        message = f"{TOOLS[run.target].title} draws this value once, and every later call reuses it."
        advice = "draw with a torch function that takes a traced argument, such as `torch.rand_like(x)`"
        if run.target == "to-static":
            advice = "draw with a Paddle function, such as `paddle.rand`"
        return Report(message, advice=advice, silent=True)

    def fix(self, fact: draws.RandomDraw | draws.SeedDropped, run: Run, editor: Editor) -> Fix | None:
        is_frozen = run.target == "fx" and isinstance(fact, draws.RandomDraw)
        return first_fix(fact.where, editor, operations.draw_on_device) if is_frozen else None
