from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.texts import TextUsed
from modellint.tools.fx.type_tests import WrongTypeTest
from modellint.tools.tracing.fixes import branches, hiding
from modellint.tools.tracing.traced_values import changes_nothing, is_root_argument, why_traced


class ProxyTypeTest(Rule[WrongTypeTest | TextUsed]):
    """`isinstance` gives another answer under FX.

    ## Why

    A Proxy is no `Tensor`, so `isinstance(x, Tensor)` and `torch.is_tensor(x)` are false while tracing. Nothing raises:
    the graph has the other branch. `isinstance(x, (list, tuple))` is false for a tensor either way, and is fine.
    `type(x) is Tensor` is false too, and `hasattr(x, "logits")` is true, as a Proxy has every attribute.
    `str(x.device)` is the Proxy's own name. A test whose sides are alike, or only assert and report, is not reported.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if isinstance(x, torch.Tensor):  # breaks: fx
                return x * 2
            return x[-1] * 2

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if isinstance(x, (list, tuple)):
                return x[-1] * 2
            return x * 2

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    - Safe: code that calls no layer moves into a function behind `torch.fx.wrap`. FX records it as one call, so it is
      not quantized. This is unsafe when TorchScript would need a type that is not known.
    - Unsafe: otherwise the test accepts a Proxy too, which TorchScript cannot compile. Beside `torch.jit.isinstance`
      that is done in a helper which it can.
    """

    code = "ML503"
    name = "proxy-type-test"
    targets = ("fx",)
    fact = (WrongTypeTest, TextUsed)

    def check(self, fact: WrongTypeTest | TextUsed, run: Run) -> Report | None:
        tensor = fact.subject
        if changes_nothing(fact.where):
            return None
        if isinstance(fact, TextUsed):
            message = "FX records what this does with the text `Proxy(...)`, and not with a real device or dtype."
            advice = "use the value itself, or move this into a function hidden with `torch.fx.wrap`"
            return Report(message, causes=[why_traced(tensor)], advice=advice, silent=True)
        advice = "test for the other type, such as `(list, tuple)`, or accept `torch.fx.Proxy` too"
        message = "FX records the wrong branch: this test gives the opposite answer for a traced value."
        return Report(
            message, causes=[why_traced(tensor)], advice=advice, silent=True, root_only=is_root_argument(tensor)
        )

    def fix(self, fact: WrongTypeTest | TextUsed, run: Run, editor: Editor) -> Fix | None:
        if isinstance(fact, TextUsed):
            return None
        return first_fix(fact.where, editor, hiding.hide_test, branches.accept_proxy)
