from modellint.findings import Fix
from modellint.interpreter import shorten
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.type_tests import TestRaises
from modellint.tools.tracing.fixes import branches, call_sites, hiding
from modellint.tools.tracing.traced_values import is_root_argument, why_traced


class TypeCheckRaises(Rule[TestRaises]):
    """A type check that rejects FX's Proxy.

    ## Why

    A Proxy is no `Tensor`, `list` or `int`, and is never `None`. Code that raises on anything else raises under FX,
    with its own error, such as `TypeError: expected a tensor, got <class 'torch.fx.proxy.Proxy'>`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if not isinstance(x, torch.Tensor):
                raise TypeError(f"expected a tensor, got {type(x)}")  # breaks: fx
            return x * 2

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            if not isinstance(x, (torch.Tensor, torch.fx.Proxy)):
                raise TypeError(f"expected a tensor, got {type(x)}")
            return x * 2

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    - Safe: the check moves into a function behind `torch.fx.wrap`, and still runs on the real value.
    - Unsafe: otherwise the test accepts a Proxy too, which TorchScript cannot compile.
    - Unsafe, for an argument of the root: the real call gets `concrete_args`, or the model is traced inside an
      `nn.Sequential`, which prefixes its keys with `0.`.
    """

    code = "ML409"
    name = "type-check-raises"
    targets = ("fx",)
    fact = TestRaises

    def check(self, fact: TestRaises, run: Run) -> Report | None:
        answer = fact.answer
        if answer.is_none_test:
            message = "FX stops here: it passes a Proxy for every argument of the root, so this one is never None."
            advice = "pass None in `concrete_args`, or trace a wrapper module that leaves the argument out"
        else:
            message = f"FX stops here: `{shorten(answer.test.text)}` is reversed for a traced value, so this raises."
            advice = "accept `torch.fx.Proxy` too, or move the check into a function hidden with `torch.fx.wrap`"
        causes = [(answer.test, "the test"), why_traced(answer.subject)]
        return Report(
            message, causes=causes, advice=advice, root_only=answer.is_none_test or is_root_argument(answer.subject)
        )

    def fix(self, fact: TestRaises, run: Run, editor: Editor) -> Fix | None:
        test = fact.answer.test
        fix = first_fix(test, editor, hiding.hide_test, branches.accept_proxy)
        return fix or call_sites.leave_argument_out(fact.answer.subject.where, run, editor)
