from typing import ClassVar

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.fixes.calls import build_in_init, call_base_directly, guard_for_eager, use_equivalent
from modellint.tools.torchscript.rules.base import Reasons, ScriptRule

_EAGER = "use torch operations, or put it behind `if not torch.jit.is_scripting():`"
_BASE = "move the shared code to a method with another name, or hold the base as a child"


class PythonCall(ScriptRule):
    """Compiled code calls something that exists only in Python.

    ## Why

    TorchScript has no numpy, logging, `random`, einops functions, `checkpoint`, `super()` or `autograd.Function`, and
    lacks builtins such as `next`, `map` and `reversed` and tensor methods such as `.bool()`, `.new()` and `.numpy()`.
    It cannot build a layer either. The exception varies: `RuntimeError: Python builtin <built-in function next> is
    currently not supported in Torchscript`, or for numpy `TypeError: cannot create weak reference to 'numpy.ufunc'
    object`. The call need not ever run.

    A function that it tries to compile fails in its own source, often with `NotSupportedError: Compiled functions can't
    take variable number of arguments`.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.utils.checkpoint import checkpoint

    class Net(nn.Module):
        def __init__(self, save_memory=False):
            super().__init__()
            self.save_memory = save_memory
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            if self.save_memory:
                return checkpoint(self.fc, x, use_reentrant=False)  # breaks: script
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch.utils.checkpoint import checkpoint

    class Net(nn.Module):
        def __init__(self, save_memory=False):
            super().__init__()
            self.save_memory = save_memory
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            if self.save_memory and not torch.jit.is_scripting():
                return checkpoint(self.fc, x, use_reentrant=False)
            return self.fc(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: checkpointing and log messages go behind `not torch.jit.is_scripting()`. `super().forward` of a convolution,
    linear layer or layer norm becomes the functional call. `np.sqrt` of a number becomes `math.sqrt`, and `.bool()`
    becomes `.to(torch.bool)`.

    Unsafe: a layer without weights is created in `__init__`, so a model that was saved whole before lacks it.
    """

    code = "ML607"
    name = "python-call"
    reasons: ClassVar[Reasons] = {
        "python-call": ("it cannot compile `{name}`.", _EAGER),
        "python-builtin": ("it does not have the builtin `{name}`.", _EAGER),
        "tensor-method": ("a tensor has no method `{name}` in compiled code.", _EAGER),
        "no-member": ("`{given}` has no `{name}` in compiled code.", _EAGER),
        "size-method": ("a shape is a plain list in compiled code, with no `{name}`.", "multiply the sizes"),
        "tolist": ("`tolist()` needs an annotation for its result.", "write `sizes: list[int] = x.tolist()`"),
        "sum-of-tensors": ("`sum` cannot add tensors.", "use `torch.stack(parts).sum(0)`"),
        "tuple-of-list": ("it cannot make a tuple of a list, whose length it does not know.", "keep the list"),
        "class-in-isinstance": ("`isinstance` cannot test for `{text}`.", "decide this in `__init__`"),
        "legacy-type": ("it cannot use `{name}` as a value.", "pass a dtype, such as `torch.float32`"),
        "super": ("it does not support `super()`.", _BASE),
        "parent-method": ("it cannot call a method through its class.", _BASE),
        "autograd-function": ("it cannot call the autograd function `{name}`.", _EAGER),
        "module-built": ("it cannot construct `{name}` in compiled code.", "create it in `__init__`"),
    }

    def mend(self, fact: Rejected, editor: Editor) -> Fix | None:
        if fact.reason == "legacy-type":
            return None
        if fact.reason == "super":
            return call_base_directly(fact, editor)
        if fact.reason == "module-built":
            return build_in_init(fact, editor)
        return use_equivalent(fact, editor) or guard_for_eager(fact, editor)
