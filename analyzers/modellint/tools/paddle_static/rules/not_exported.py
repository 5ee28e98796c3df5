from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.saving import NotExported

_ADVICE = {
    "method": "put `@paddle.jit.to_static(input_spec=...)` on it and on `forward`, and save without `input_spec`",
    "sublayer": "export the sublayer with a `jit.save` of its own",
    "attribute": "store it beside the exported files",
    "keyword": "pass the inputs in the order of `input_spec`",
}


class NotExportedRule(Rule[NotExported]):
    """A loaded layer is asked for something that was not exported.

    ## Why

    `jit.save` writes one program for `forward` and one for each method under `@to_static`. Other methods, sublayers and
    attributes are gone: `AttributeError: 'PirTranslatedLayer' object has no attribute 'embed'`. The programs take their
    inputs by position only: `TypeError: ... got an unexpected keyword argument`. Members are checked when the
    `jit.save` of the same path is in sight.

    ## Example

    ```python
    import paddle
    import paddle.nn.functional as F
    from paddle import nn
    from paddle.static import InputSpec

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def embed(self, x):
            return F.normalize(self.fc(x))

        def forward(self, x):
            return self.fc(x)

    def scenario():
        paddle.jit.save(Net(), "net", input_spec=[InputSpec([None, 4])])
        paddle.jit.load("net").embed(paddle.ones([2, 4]))  # breaks: to-static
    ```

    ## Use instead

    ```python
    import paddle
    import paddle.nn.functional as F
    from paddle import nn
    from paddle.static import InputSpec

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        @paddle.jit.to_static(input_spec=[InputSpec([None, 4])], full_graph=True)
        def embed(self, x):
            return F.normalize(self.fc(x))

        def forward(self, x):
            return self.fc(x)

    def scenario():
        paddle.jit.save(paddle.jit.to_static(Net(), input_spec=[InputSpec([None, 4])]), "net")
        paddle.jit.load("net").embed(paddle.ones([2, 4]))
    ```

    ## Fix

    None: a method needs an `input_spec` of its own.
    """

    code = "ML845"
    name = "not-exported"
    targets = ("to-static",)
    fact = NotExported

    def check(self, fact: NotExported, run: Run) -> Report | None:
        message = (
            f"This raises AttributeError: the {fact.kind} `{fact.name}` was not exported, so the loaded layer lacks it."
        )
        if fact.kind == "keyword":
            message = f"This raises TypeError: a loaded layer takes `{fact.name}` by position only."
        causes = [(fact.saved, "saved here") if fact.saved else None, (fact.loaded, "loaded here")]
        return Report(message, causes=causes, advice=_ADVICE[fact.kind])
