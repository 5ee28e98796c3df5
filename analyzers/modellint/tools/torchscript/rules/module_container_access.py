from typing import ClassVar

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.fixes.loops import index_nested_list, loop_over_modules
from modellint.tools.torchscript.rules.base import Reasons, ScriptRule

_LOOP = "loop over the list itself, with `zip` or `enumerate`"


class ModuleContainerAccess(ScriptRule):
    """A submodule is picked while the model runs, as in `self.layers[i]`.

    ## Why

    Every submodule has a type of its own, so TorchScript must know which one is meant while it compiles: `RuntimeError:
    Expected integer literal for index but got a variable or non-integer`. It unrolls a loop over a `ModuleList`, a
    `ModuleDict`'s values, or a `zip` or `enumerate` of them. It does not support a computed index, key or attribute
    name, a slice, `break` in such a loop, or unpacking a nested `ModuleList`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 4)])

        def forward(self, x):
            for i in range(len(self.layers)):
                x = self.layers[i](x)  # breaks: script
            return x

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
            self.layers = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 4)])

        def forward(self, x):
            for layer in self.layers:
                x = layer(x)
            return x

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Loops over the modules themselves. Safe for `range(len(layers))` of the one container that is indexed. Unsafe
    otherwise, since it relies on the containers being as long as the loop.

    Safe: a nested list is indexed with literals, rather than unpacked.
    """

    code = "ML609"
    name = "module-container-access"
    reasons: ClassVar[Reasons] = {
        "index-not-literal": ("a module list takes only a literal index.", _LOOP),
        "key-not-literal": (
            "a module dict takes only a literal key.",
            "loop over its `.items()`, and compare each key",
        ),
        "name-not-literal": (
            "`{name}` takes only a literal name.",
            "keep the layers in an `nn.ModuleList`, and loop over it",
        ),
        "modules-sliced": (
            "the modules in a slice cannot be called.",
            "use `enumerate`, and test the index in the loop",
        ),
        "modules-unpacked": ("it cannot unpack a module list.", "index it with literals, or `zip` separate lists"),
        "modules-in-display": ("modules in a plain list or tuple cannot be called.", "call each by name"),
        "zip-of-modules-and-list": (
            "it cannot `zip` modules or a tuple with a list, whose length it does not know.",
            "use `enumerate`, and index the list",
        ),
        "break-in-unrolled-loop": (
            "`{text}` is not supported in a loop over modules or a tuple.",
            "put the rest of the loop under `if`",
        ),
    }

    def mend(self, fact: Rejected, editor: Editor) -> Fix | None:
        if fact.reason == "modules-unpacked":
            return index_nested_list(fact, editor)
        return loop_over_modules(fact, editor) if fact.reason in ("index-not-literal", "key-not-literal") else None
