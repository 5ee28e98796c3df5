from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.dynamo.facts import CompileOptions, CounterAdvanced, WatchedRead
from modellint.tools.dynamo.fixes import numbers
from modellint.tools.dynamo.rules.base import at_limit


class CounterRecompiles(Rule[CounterAdvanced | WatchedRead]):
    """An integer attribute changes on each call, so each call compiles again.

    ## Why

    Dynamo takes the integers on a module for constants, and guards on their values. After 8 versions of a function it
    runs that function uncompiled, or under `fullgraph=True` raises `FailOnRecompileLimitHit`. Floats, tensors and
    arguments are not affected. It makes no difference whether `forward` or the loop around the call changes the
    attribute.

    The error is `FailOnRecompileLimitHit: Hard failure due to fullgraph=True`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.calls = 0

        def forward(self, x):
            self.calls += 1  # breaks: compile
            return x * 2

    def scenario():
        model = torch.compile(Net(), backend="eager", fullgraph=True)
        for _ in range(12):
            model(torch.randn(2, 4))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", torch.tensor(0), persistent=False)

        def forward(self, x):
            self.calls += 1
            return x * 2

    def scenario():
        model = torch.compile(Net(), backend="eager", fullgraph=True)
        for _ in range(12):
            model(torch.randn(2, 4))
    ```

    ## Fix

    Unsafe: the count moves into a buffer that is not saved, where only arithmetic reads it.
    """

    code = "MLD11"
    name = "counter-recompiles"
    targets = ("compile",)
    fact = (CounterAdvanced, WatchedRead)

    def check(self, fact: CounterAdvanced | WatchedRead, run: Run) -> Report | None:
        options = run.given(CompileOptions)
        if isinstance(fact, WatchedRead) and fact.watch.blocks:
            return None
        name, where = (fact.name, fact.where) if isinstance(fact, CounterAdvanced) else (fact.watch.name, fact.assigned)
        message = f"Each call compiles the model again, because the integer `{name}` changes."
        return Report(
            f"{message} {at_limit(options.limit, options.fullgraph)}",
            where,
            causes=[(fact.where, "read here")],
            advice="keep it in a tensor, or pass it as an argument",
            silent=not options.fullgraph,
            possible=True,
        )

    def fix(self, fact: CounterAdvanced | WatchedRead, run: Run, editor: Editor) -> Fix | None:
        return numbers.count_in_buffer(fact, editor) if isinstance(fact, CounterAdvanced) else None
