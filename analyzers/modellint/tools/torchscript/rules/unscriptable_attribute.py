from typing import ClassVar

from modellint.findings import Fix
from modellint.interpreter import Const, Dict, Function, Instance, Iterator, Partial, Seq, Value
from modellint.interpreter.objects import Opaque, payload
from modellint.lint.editor import Editor
from modellint.lint.rule import Report, Run
from modellint.models.layers import is_layer
from modellint.models.reach import members
from modellint.models.tensors import Tensor
from modellint.tools.torchscript.compiler.storage import is_numpy_scalar
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.fixes.attributes import copy_fields, hoist_lambda, partial_to_layer, register_layers
from modellint.tools.torchscript.rules.base import Reasons, ScriptRule
from modellint.tools.tracing.lookups import is_function

_CALLABLE = "store a submodule or a top-level function, or call it directly"
_COPY = "copy the numbers, strings or tensors that `forward` needs to attributes of their own"


def _items(value: Value | None) -> list[Value] | None:
    container = value and payload(value)
    return list(members(container)) if isinstance(container, (Seq, Dict)) else None


def _advice(value: Value | None) -> str:
    items = _items(value)
    if items is None:
        if isinstance(value, Opaque) and is_numpy_scalar(value):
            return "convert it with `int()` or `float()`"
        return _COPY if isinstance(value, (Instance, Opaque, Iterator)) else _CALLABLE
    if not items:
        return "annotate it in the class body, as in `seen: list[torch.Tensor]`"
    if any(map(is_layer, items)):
        return "use `nn.ModuleList` or `nn.ModuleDict`"
    if any(map(is_function, items)):
        return _CALLABLE
    is_plain = all(isinstance(item, (Const, Tensor)) for item in items)
    return "give all items one type, or use a tuple" if is_plain else _COPY


class UnscriptableAttribute(ScriptRule):
    """Compiled code reads an attribute that has no TorchScript type.

    ## Why

    A scripted module keeps tensors, numbers, strings, containers of one such type, submodules and functions that
    compile. It drops the rest: a lambda, a partial, a bound method, a config object, a plain list of layers, an empty
    list, a numpy integer. Reading one gives `RuntimeError: Module 'Net' has no attribute 'act' (This attribute exists
    on the Python module, but we failed to convert Python type: 'functools.partial' to a TorchScript type`. An attribute
    that compiled code never reads is usually harmless.

    ## Example

    ```python
    from functools import partial
    import torch
    import torch.nn.functional as F
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.act = partial(F.leaky_relu, negative_slope=0.2)  # breaks: script

        def forward(self, x):
            return self.act(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.act = nn.LeakyReLU(negative_slope=0.2)

        def forward(self, x):
            return self.act(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: a partial of an activation becomes the matching layer, and a lambda that captures nothing becomes a function.

    Unsafe: a plain list of layers becomes an `nn.ModuleList`, which adds checkpoint keys. The fields of a config object
    are copied to attributes in `__init__`, so later changes to the config are not seen.
    """

    code = "ML605"
    name = "unscriptable-attribute"
    reasons: ClassVar[Reasons] = {
        "unscriptable-attribute": ("`self.{name}` is {what}, which a scripted module cannot hold.", ""),
        "numpy-constant": ("this layer's `{name}` is a numpy integer, which is no valid constant.", "pass `int(...)`"),
        "lambda-called": ("it cannot compile a lambda.", "use `def`"),
        "forward-replaced": (
            "this `forward` is no method of the module, so it cannot be compiled as one.",
            "use a wrapper module, or a subclass",
        ),
    }

    def check(self, fact: Rejected, run: Run) -> Report | None:
        report = super().check(fact, run)
        if report is not None and not report.advice:
            report.advice = _advice(fact.subject)
            if isinstance(fact.subject, Function) and run.project.is_editable(fact.subject.where.path):
                report.where, report.causes = fact.subject.where, [(fact.where, "stored here"), *report.causes]
                report.origin = fact.subject.where
            elif isinstance(fact.subject, (Function, Partial)):
                report.causes = [(fact.subject.where, "made here"), *report.causes]
        return report

    def fix(self, fact: Rejected, run: Run, editor: Editor) -> Fix | None:
        if isinstance(fact.subject, Function) and editor.where is fact.subject.where:
            return hoist_lambda(fact, fact.subject, editor)
        return super().fix(fact, run, editor)

    def mend(self, fact: Rejected, editor: Editor) -> Fix | None:
        if fact.reason != "unscriptable-attribute":
            return None
        if isinstance(fact.subject, Partial):
            return partial_to_layer(fact, fact.subject, editor)
        if isinstance(fact.subject, Instance):
            return copy_fields(fact, fact.subject, editor)
        return register_layers(fact, editor) if any(map(is_layer, _items(fact.subject) or ())) else None
