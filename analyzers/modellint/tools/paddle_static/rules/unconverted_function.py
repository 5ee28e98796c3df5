from modellint.lint.rule import Report, Rule, Run
from modellint.tools.paddle_static.facts import NeedsConversion
from modellint.tools.paddle_static.graph_values import STOPS

_EFFECTS = {
    "test": "a tensor cannot be tested",
    "len": "a tensor has no `len()`",
    "number": "a tensor cannot become a number",
    "numpy": "`.numpy()` fails",
    "range": "`range` cannot take a tensor",
    "size": "a dynamic size reads as -1",
    "shape": "a dynamic size reads as -1",
}


class UnconvertedFunction(Rule[NeedsConversion]):
    """A function that Paddle does not rewrite tests a tensor or reads a dynamic size.

    ## Why

    Paddle rewrites bound methods, module-level functions and whatever is defined inside them. It calls the following as
    they are, along with everything that they call: a lambda or nested function made outside `forward`, a `partial`, a
    generator, a method called through its class (`Block.forward(block, x)`), and a function under `not_to_static`.

    There a test on a tensor raises `TypeError: bool(Tensor) is not supported in static graph mode`, and `len`, `float`,
    `int` and `.numpy()` fail too. A dynamic size reads as -1: as a shape that raises `ValueError: All elements in shape
    must be positive`, and in arithmetic it silently gives a wrong result.

    ## Example

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.gate = lambda t: t if t.sum() > 0 else -t  # breaks: to-static

        def forward(self, x):
            return self.gate(self.fc(x))

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Use instead

    ```python
    import paddle
    from paddle import nn

    class Net(nn.Layer):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def gate(self, t):
            return t if t.sum() > 0 else -t

        def forward(self, x):
            return self.gate(self.fc(x))

    def build():
        return Net(), [(paddle.ones([2, 4]),), (-paddle.ones([2, 4]),)]
    ```

    ## Fix

    None: make the function a method or a module-level function, or call the sublayer itself.
    """

    code = "ML715"
    name = "unconverted-function"
    targets = ("to-static",)
    fact = NeedsConversion

    def check(self, fact: NeedsConversion, run: Run) -> Report | None:
        function = fact.function
        outcome = "The converted model computes a wrong result" if fact.need == "size" else STOPS
        return Report(
            f"{outcome}: {_EFFECTS[fact.need]} in {function.noun}, which Paddle does not rewrite.",
            causes=[(function.call, "called here, as it is"), (function.definition, "defined here")],
            advice="make it a method or a module-level function, or call the sublayer itself",
            silent=fact.need == "size",
        )
