from typing import ClassVar

from modellint.tools.torchscript.rules.base import Reasons, ScriptRule


class MissingAttribute(ScriptRule):
    """Compiled code uses an attribute that this instance does not have, or that is None.

    ## Why

    TorchScript compiles both sides of `if self.flag`, so a child that exists only under the flag is missed:
    `RuntimeError: Module 'Net' has no attribute 'gate'`. It drops a branch only for a `Final` bool, for `is None`,
    `hasattr` and `isinstance`, and for `torch.jit.is_scripting()`. It does not see class attributes unless they are
    `Final`, and it cannot add an attribute while the model runs.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self, gated=False):
            super().__init__()
            self.gated = gated
            if gated:
                self.gate = nn.Linear(4, 4)

        def forward(self, x):
            if self.gated:
                x = x * self.gate(x)  # breaks: script
            return x

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        gated: torch.jit.Final[bool]

        def __init__(self, gated=False):
            super().__init__()
            self.gated = gated
            if gated:
                self.gate = nn.Linear(4, 4)

        def forward(self, x):
            if self.gated:
                x = x * self.gate(x)
            return x

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: declares the flag `Final`. Unsafe when the file sets the flag after construction.
    """

    code = "ML606"
    name = "missing-attribute"
    reasons: ClassVar[Reasons] = {
        "field-lost": (
            "the compiled object has no field `{name}`.",
            "copy it to an attribute of the module in `__init__`",
        ),
        "missing-attribute": (
            "this `{cls}` has no attribute `{name}`.",
            "set it to None otherwise, and test `is not None`",
        ),
        "no-forward": ("`{name}` has only `__call__`, and it calls `forward`.", "rename the method to `forward`"),
        "none-used": ("`{text}` is None.", "test `{text} is not None`"),
        "entry-none": ("a module dict loses its entry `{name}`, which is None.", "keep the layer as an attribute"),
        "class-attribute": (
            "it does not see the class attribute `{name}`.",
            "set it in `__init__`, or annotate it `Final`",
        ),
        "new-attribute": (
            "it cannot add the attribute `{name}` to a module.",
            "set it in `__init__`, to a value of that type",
        ),
        "constant-set": (
            "`{name}` is a constant, so it cannot be assigned.",
            "remove its `Final` or its entry in `__constants__`",
        ),
        "eager-only-member": (
            "a module has no `{name}` in compiled code.",
            "use an attribute by name, or do this outside `forward`",
        ),
    }
