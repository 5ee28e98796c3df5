from modellint.lint.rule import Report, Rule, Run
from modellint.tools.dynamo.facts import CompileOptions, WatchedRead
from modellint.tools.dynamo.rules.base import at_limit


class BlockNumberRecompiles(Rule[WatchedRead]):
    """Blocks that are compiled one by one each read a number of their own.

    ## Why

    Compiling block by block saves time because the blocks share one graph. An integer or a string that differs between
    them, such as a layer number, gives each a graph of its own. After 8 the other blocks run uncompiled, or under
    `fullgraph=True` Dynamo raises `FailOnRecompileLimitHit`.

    The error is `FailOnRecompileLimitHit: Hard failure due to fullgraph=True`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self, number):
            super().__init__()
            self.number = number

        def forward(self, x):
            return x / (self.number + 1)  # breaks: compile

    def scenario():
        model = nn.Sequential(*[Block(number) for number in range(12)])
        for block in model:
            block.compile(backend="eager", fullgraph=True)
        model(torch.randn(2, 4))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self, number):
            super().__init__()
            self.register_buffer("number", torch.tensor(number), persistent=False)

        def forward(self, x):
            return x / (self.number + 1)

    def scenario():
        model = nn.Sequential(*[Block(number) for number in range(12)])
        for block in model:
            block.compile(backend="eager", fullgraph=True)
        model(torch.randn(2, 4))
    ```

    ## Fix

    None: a tensor will not do where the number indexes a list, as it does for a cache.
    """

    code = "MLD12"
    name = "block-number-recompiles"
    targets = ("compile",)
    fact = WatchedRead

    def check(self, fact: WatchedRead, run: Run) -> Report | None:
        options, watch = run.given(CompileOptions), fact.watch
        if not watch.blocks:
            return None
        message = f"Each block is compiled anew, because `{watch.name}` has {watch.blocks} values among them."
        return Report(
            f"{message} {at_limit(options.limit, options.fullgraph)}",
            causes=[(fact.assigned, "set here") if fact.assigned else None],
            advice="keep it in a tensor, compile the whole model, or raise `torch._dynamo.config.recompile_limit`",
            silent=not options.fullgraph,
            possible=not options.fullgraph,
        )
