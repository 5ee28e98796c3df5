from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import Rewrite
from modellint.lint.rule import Run
from modellint.tools.dynamo.facts import Break, Cause, CompileOptions
from modellint.tools.dynamo.rules.base import BreakRule
from modellint.tools.tracing.fixes import branches


class MessageBreaksGraph(BreakRule):
    """`print`, a logger or a warning splits a compiled model.

    ## Why

    Dynamo leaves the graph for every such call, even for a log level that is switched off. Functions listed in
    `torch._dynamo.config.ignore_logging_functions` or `reorderable_logging_functions` are exempt. Under
    `fullgraph=True` this is an error, ML417.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch._dynamo.utils import counters

    class Net(nn.Module):
        def forward(self, x):
            print("doubling")  # breaks: compile
            return x * 2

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
            if not torch.compiler.is_compiling():
                print("doubling")
            return x * 2

    def scenario():
        torch.compile(Net(), backend="eager")(torch.randn(2, 4))
        assert not counters["graph_break"]
    ```

    ## Fix

    Unsafe: the statement goes under `if not torch.compiler.is_compiling():`, so the compiled model no longer writes it.
    """

    code = "MLD05"
    name = "message-breaks-graph"
    causes = (Cause.MESSAGE,)

    def rewrites(self, fact: Break) -> list[Rewrite]:
        return [branches.skip_while_compiling]

    def fix(self, fact: Break, run: Run, editor: Editor) -> Fix | None:
        fix = super().fix(fact, run, editor)
        if fix is None or run.given(CompileOptions).fullgraph:
            return fix
        return fix._replace(
            applicability="unsafe", message="skip it while compiling (the message is no longer written)"
        )
