import ast
from functools import partial

from modellint.findings import Fix
from modellint.interpreter import Instance, Where
from modellint.lint.editor import Editor
from modellint.lint.queries import SAME, Rewrite, function_of, require
from modellint.tools.dynamo.facts import ASKED, Break, Cause
from modellint.tools.dynamo.rules.base import BreakRule
from modellint.tools.tracing.fixes import submodules


class CallBreaksGraph(BreakRule):
    """Code that Dynamo cannot trace splits a compiled model.

    ## Why

    Dynamo does not trace clocks, files, locks, most of `random`, parts of numpy, C extensions such as OpenCV, or the
    parts of torch that read values, make parameters or drive autograd. It runs each in Python between two graphs. Under
    `fullgraph=True` this is an error, mostly ML423; so is a break that is asked for with `graph_break()` or `disable`.

    Before Python 3.12, a comprehension in a function that runs uncompiled is one more break. That is `info`.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch._dynamo.utils import counters

    class Net(nn.Module):
        def forward(self, x):
            return x * 2 if torch.equal(x, x.abs()) else x  # breaks: compile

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
            return torch.where((x == x.abs()).all(), x * 2, x)

    def scenario():
        torch.compile(Net(), backend="eager")(torch.randn(2, 4))
        assert not counters["graph_break"]
    ```

    ## Fix

    Unsafe: a layer that is made in `forward` moves to `__init__`, and under `fullgraph=True` a `graph_break()` is
    removed.
    """

    code = "MLD06"
    name = "call-breaks-graph"
    causes = (Cause.CALL, Cause.ASKED, Cause.COMPREHENSION)

    def rewrites(self, fact: Break) -> list[Rewrite]:
        if fact.reason.code == "ML413" and isinstance(fact.subject, Instance):
            return [partial(submodules.build_in_init, layer=fact.subject, has_state=True)]
        return [_remove] if fact.reason is ASKED else []


def _remove(where: Where, editor: Editor) -> Fix:
    statement, function = where.statement(), function_of(where)
    require(isinstance(statement, ast.Expr) and statement in function.body[:-1])
    editor.remove(statement)
    return editor.unsafe(f"remove the break ({SAME}; the code around it is then compiled as one)")
