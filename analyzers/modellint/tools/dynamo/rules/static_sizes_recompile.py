from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import SAME
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.dynamo.fixes.settings import drop_keyword
from modellint.tools.dynamo.recompiles import SizesVaried
from modellint.tools.dynamo.rules.base import at_limit


class StaticSizesRecompile(Rule[SizesVaried]):
    """`dynamic=False` meets more sizes than the recompile limit allows.

    ## Why

    With `dynamic=False` every new input shape, and every new number among the arguments, is compiled on its own. After
    8 the function runs uncompiled for the rest, or under `fullgraph=True` Dynamo raises `FailOnRecompileLimitHit`. By
    default a size becomes dynamic the first time it changes.

    The error is `FailOnRecompileLimitHit: Hard failure due to fullgraph=True`.

    ## Example

    ```python
    import torch
    from torch import nn

    def scenario():
        model = torch.compile(nn.Linear(4, 4), backend="eager", fullgraph=True, dynamic=False)  # breaks: compile
        for length in range(2, 14):
            model(torch.randn(length, 4))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def scenario():
        model = torch.compile(nn.Linear(4, 4), backend="eager", fullgraph=True)
        for length in range(2, 14):
            model(torch.randn(length, 4))
    ```

    ## Fix

    Unsafe: `dynamic=False` is removed. Kernels for dynamic sizes can be slower.
    """

    code = "MLD13"
    name = "static-sizes-recompile"
    targets = ("compile",)
    fact = SizesVaried

    def check(self, fact: SizesVaried, run: Run) -> Report | None:
        message = f"With `dynamic=False` each new size compiles again, and more than {fact.limit} are in sight."
        return Report(
            f"{message} {at_limit(fact.limit, fact.fullgraph)}",
            causes=[(fact.called, "called here")],
            advice="leave `dynamic` out, or pad the inputs to a few sizes",
            silent=not fact.fullgraph,
            possible=not fact.fullgraph,
        )

    def fix(self, fact: SizesVaried, run: Run, editor: Editor) -> Fix | None:
        drop_keyword(fact.where, editor, "dynamic")
        return editor.unsafe(f"let sizes become dynamic ({SAME}; the kernels can be slower)")
