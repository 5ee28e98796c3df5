from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.type_tests import OptionalResult
from modellint.tools.tracing.fixes import hiding
from modellint.tools.tracing.traced_values import whole_test


class OptionalResultAssumed(Rule[OptionalResult]):
    """The result of a wrapped function, which may be None, is tested against None.

    ## Why

    FX does not run a function behind `torch.fx.wrap`. Its result is a Proxy, so `mask is None` is false while tracing,
    and the graph has only the branch for a result that is there. When the function does return None, the graph fails.
    The rule goes by the function's return annotation.

    ## Example

    ```python
    from typing import Optional

    import torch
    from torch import nn

    @torch.fx.wrap
    def padding(x) -> Optional[torch.Tensor]:
        return x.isnan() if x.isnan().any() else None

    class Net(nn.Module):
        def forward(self, x):
            mask = padding(x)
            if mask is not None:  # breaks: fx
                x = x.masked_fill(mask, 0.0)
            return x

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x.masked_fill(x.isnan(), 0.0)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: the test and what it steers move into a function behind `torch.fx.wrap`, if that calls no layer. FX records
    it as one call, so it is not quantized. This is unsafe when TorchScript would need a type that is not known.
    """

    code = "ML513"
    name = "optional-result-assumed"
    targets = ("fx",)
    fact = OptionalResult

    def check(self, fact: OptionalResult, run: Run) -> Report | None:
        message = "FX's graph works only when this is not None: a wrapped function's result is a Proxy while tracing."
        advice = "move the test into a function hidden with `torch.fx.wrap`, or always return a tensor"
        causes = [(fact.call, "FX records this call, whose annotation allows None")]
        return Report(message, whole_test(fact.where), causes, advice, silent=True, possible=True)

    def fix(self, fact: OptionalResult, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, hiding.hide_test)
