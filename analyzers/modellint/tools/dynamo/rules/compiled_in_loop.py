from modellint.lint.rule import Report, Rule, Run
from modellint.tools.dynamo.recompiles import CompiledAnew
from modellint.tools.dynamo.rules.base import at_limit


class CompiledInLoop(Rule[CompiledAnew]):
    """A loop compiles a new function each time, and Dynamo cannot reuse its work.

    ## Why

    Dynamo keeps its graphs by the function's code, so compiling a new closure or a new module in a loop is mostly free.
    It is not when the backend is a new object each time, when the closure holds another string, or when it holds
    another number under `dynamic=False`. After 8 versions the function runs uncompiled, or under `fullgraph=True`
    Dynamo raises `FailOnRecompileLimitHit`.

    The error is `FailOnRecompileLimitHit: Hard failure due to fullgraph=True`.

    ## Example

    ```python
    import torch

    def scenario():
        x = torch.randn(2, 4)
        for step in range(12):
            scale = torch.compile(lambda x: x * step, backend="eager", fullgraph=True, dynamic=False)  # breaks: compile
            x = scale(x)
    ```

    ## Use instead

    ```python
    import torch

    def scenario():
        x = torch.randn(2, 4)
        scale = torch.compile(lambda x, step: x * step, backend="eager", fullgraph=True, dynamic=False)
        for step in range(12):
            x = scale(x, torch.tensor(step))
    ```

    ## Fix

    None: the right change depends on what the code is for.
    """

    code = "MLD14"
    name = "compiled-in-loop"
    targets = ("compile",)
    fact = CompiledAnew

    def check(self, fact: CompiledAnew, run: Run) -> Report | None:
        message = f"This function is compiled again each time, because {fact.what} is another one."
        return Report(
            f"{message} {at_limit(fact.limit, fact.fullgraph)}",
            causes=[(fact.called, "called here")],
            advice="compile once before the loop, and pass what changes as a tensor",
            silent=not fact.fullgraph,
            possible=not fact.fullgraph,
        )
