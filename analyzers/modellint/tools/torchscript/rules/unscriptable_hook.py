from typing import ClassVar

from modellint.interpreter import Function
from modellint.lint.rule import Report, Run
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.rules.base import Reasons, ScriptRule


class UnscriptableHook(ScriptRule):
    """A hook or reparametrization that TorchScript cannot compile.

    ## Why

    TorchScript compiles every forward hook, as a function whose `inputs` must be annotated as a tuple: `RuntimeError:
    Hook 'clip' on module 'Linear' expected the input argument to be typed as a Tuple`. A partial, lambda or bound
    method cannot be a hook. `weight_norm`, `spectral_norm` and pruning install such an object: `AttributeError:
    'WeightNorm' object has no attribute '__name__'`. The newer parametrizations raise `Parametrization is not working
    with scripting`.

    ## Example

    ```python
    import torch
    from torch import nn

    def clip(module, inputs, output):
        return output.clamp(-1, 1)

    class Net(nn.Sequential):
        def __init__(self):
            super().__init__(nn.Linear(4, 4))
            self[0].register_forward_hook(clip)  # breaks: script

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def clip(module, inputs: tuple[torch.Tensor], output):
        return output.clamp(-1, 1)

    class Net(nn.Sequential):
        def __init__(self):
            super().__init__(nn.Linear(4, 4))
            self[0].register_forward_hook(clip)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    None.
    """

    code = "ML612"
    name = "unscriptable-hook"
    reasons: ClassVar[Reasons] = {
        "hook-object": (
            "it compiles forward hooks, and this one is {what}.",
            "use a top-level function with typed inputs",
        ),
        "hook-untyped": (
            "the hook `{name}` does not declare its inputs as a tuple.",
            "annotate them, as in `tuple[torch.Tensor]`",
        ),
        "weight-hook": (
            "it cannot compile the hook that `{name}` installs.",
            "remove it before scripting, which keeps the weights",
        ),
        "parametrized": (
            "The scripted model cannot run a layer that is parametrized.",
            "call `parametrize.remove_parametrizations` before scripting",
        ),
        "uncompiled-layer": ("torch's own `nn.{name}` does not compile.", "use `torch.jit.trace` or `torch.export`"),
        "lazy-layer": (
            "`nn.{name}` has no parameters until it has run or loaded them, and neither is in sight.",
            "call the model once before scripting",
        ),
        "unscriptable-layer": (
            "it cannot compile `nn.{name}`.",
            "script the model as it was before this was applied",
        ),
    }

    def check(self, fact: Rejected, run: Run) -> Report | None:
        report = super().check(fact, run)
        if report is not None and isinstance(fact.subject, Function):
            report.causes = [(fact.subject.where, "the hook")]
        return report
