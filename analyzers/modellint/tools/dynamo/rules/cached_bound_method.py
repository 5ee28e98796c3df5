from modellint.lint.rule import Rule
from modellint.tools.dynamo.facts import Break


class CachedBoundMethod(Rule[Break]):
    """`forward` calls a bound method wrapped in `lru_cache`.

    ## Why

    `torch.compile` traces through `lru_cache` only when it wraps a plain function. Around a bound method it fails:
    `Unsupported: call to a callable object with no traceable __call__`. Decorating the method in the class body works.

    ## Example

    ```python
    import functools
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.double = functools.lru_cache()(self._double)  # breaks: compile

        def forward(self, x):
            return x * self.double(3)

        def _double(self, size):
            return 2 * size

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import functools
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * self.double(3)

        @functools.lru_cache()
        def double(self, size):
            return 2 * size

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    None: the right change depends on what the code is for.
    """

    code = "ML420"
    name = "cached-bound-method"
    targets = ("compile",)
