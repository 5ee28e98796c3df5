from modellint.lint.rule import Report, Rule, Run
from modellint.tools.jit_trace.sizes import SizeRefused


class SizeIsTensor(Rule[SizeRefused]):
    """Code that needs an `int` gets a size, which `jit.trace` has made a tensor.

    ## Why

    While `torch.jit.trace` runs, `x.size(2)` and `x.shape[2]` are tensors of no dimensions. Most operators take one.
    These do not:

    | Code | Exception |
    |---|---|
    | One size for all axes in 2D or 3D adaptive pooling | `TypeError: len() of a 0-d tensor` |
    | The same in `unfold`, `fold`, `lp_pool2d` or a padding layer | `TypeError: iteration over a 0-d tensor` |
    | The `scale_factor` of `interpolate` | `TypeError`, for an invalid combination of arguments |
    | `torch._check`; unpooling without a fixed `output_size` | `TypeError: cond must be a bool, but got a Tensor` |
    | A lone size in `x.new(n)` or `torch.FloatTensor(n)` | `TypeError: expected TensorOptions(dtype=float` |
    | A check of `isinstance(size, int)` | Its own |

    ## Example

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            side = x.size(2) // 2
            return F.adaptive_avg_pool2d(x, side)  # breaks: trace

    def build():
        return Net(), [(torch.randn(2, 3, 8, 8),)]
    ```

    ## Use instead

    ```python
    import torch
    import torch.nn.functional as F
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            side = x.size(2) // 2
            return F.adaptive_avg_pool2d(x, (side, side))

    def build():
        return Net(), [(torch.randn(2, 3, 8, 8),)]
    ```

    ## Fix

    None: `int()` would fix the size in the graph.
    """

    code = "ML429"
    name = "size-is-tensor"
    targets = ("trace",)
    fact = SizeRefused

    def check(self, fact: SizeRefused, run: Run) -> Report | None:
        message = f"jit.trace stops here: to it a size is a tensor, and {fact.what}."
        causes = [(fact.test, "this is false while tracing")] if fact.test else []
        return Report(message, causes=causes, advice=fact.advice)
