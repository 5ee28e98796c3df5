from modellint.findings import Fix
from modellint.interpreter import NONE, Where, constant
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.inputs import given
from modellint.tools.fx.type_tests import OptionalArgument
from modellint.tools.tracing.fixes import call_sites, hiding
from modellint.tools.tracing.traced_values import whole_test


class OptionalArgumentAssumed(Rule[OptionalArgument]):
    """An optional argument of the root is tested against None.

    ## Why

    FX passes a Proxy for every argument, so `mask is None` is false while tracing. Tracing raises nothing, but the
    graph has only the branch for a given argument. Called without it, the graph fails, with an error such as
    `TypeError: unsupported operand type(s) for *: 'Tensor' and 'NoneType'`. Nothing is reported when every call in
    sight gives the argument.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x, mask=None):
            if mask is None:  # breaks: fx
                return x
            return x * mask

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Masked(nn.Module):
        def forward(self, x, mask=None):
            if mask is None:
                return x
            return x * mask

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.model = Masked()

        def forward(self, x):
            return self.model(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    - Unsafe, for an argument of the root: the real call gets `concrete_args`, or the model is traced inside an
      `nn.Sequential`, which prefixes its keys with `0.`.
    - Safe, otherwise: code that calls no layer moves into a function behind `torch.fx.wrap`. FX records it as one call,
      so it is not quantized. This is unsafe when TorchScript would need a type that is not known.
    - Unsafe, with no call in sight and a test that cannot move: `forward` takes None while FX traces it as the root,
      and the graph refuses any other value.
    """

    code = "ML510"
    name = "optional-argument-assumed"
    targets = ("fx",)
    fact = OptionalArgument

    def check(self, fact: OptionalArgument, run: Run) -> Report | None:
        parameter = fact.parameter
        examples = run.conversion.examples if run.conversion else []
        if examples and all(constant(given(example, parameter) or NONE, True) is not None for example in examples):
            return None
        message = (
            f"FX's graph works only when `{parameter.name}` is given: while tracing it is a Proxy, and never None."
        )
        advice = "trace a wrapper module that leaves it out, or pass None in `concrete_args`"
        causes = [(parameter.where, "an optional argument of the root")]
        return Report(message, _test_of(fact), causes, advice, silent=True, possible=not examples, root_only=True)

    def fix(self, fact: OptionalArgument, run: Run, editor: Editor) -> Fix | None:
        facts = run.conversion.facts if run.conversion else []
        tests = {
            one.where.node: _test_of(one)
            for one in facts
            if isinstance(one, OptionalArgument) and one.parameter.where.node is fact.parameter.where.node
        }
        # Hidden tests leave a graph that works both ways, but only if every one of them can be hidden.
        if not run.real and all(first_fix(test, Editor(test), hiding.hide_test) for test in tests.values()):
            return first_fix(editor.where, editor, hiding.hide_test)
        left_out = call_sites.leave_argument_out(fact.parameter.where, run, editor)
        return left_out or (first_fix(editor.where, editor, hiding.hide_test) if run.real else None)


def _test_of(fact: OptionalArgument) -> Where:
    """In the model's own method, where the test may be a call of a helper such as `exists`."""
    sites = (fact.where, *fact.where.callers())
    return whole_test(next((site for site in sites if site.frame.receiver is not None), fact.where))
