from typing import ClassVar

from modellint.tools.torchscript.rules.base import Reasons, ScriptRule


class UnscriptableSignature(ScriptRule):
    """A signature that TorchScript cannot express.

    ## Why

    A compiled function has a fixed list of typed parameters: `NotSupportedError: Compiled functions can't take variable
    number of arguments or use keyword-only arguments with defaults`. That includes a wrapper that only passes `*args`
    on, and a decorator without `functools.wraps`. Mutable defaults are refused too, and so are annotations such as
    `Sequence`, `Callable`, `Tuple[int, ...]`, a bare `list` and `nn.Module`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x, *args, **kwargs):  # breaks: script
            return x.relu()

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x.relu()

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    None: the signature is part of the model's API.
    """

    code = "ML602"
    name = "unscriptable-signature"
    reasons: ClassVar[Reasons] = {
        "variadic": ("a compiled function cannot take `{name}`.", "name each parameter, or take one list of tensors"),
        "keyword-only-default": ("the keyword-only parameter `{name}` has a default.", "remove the `*` before it"),
        "mutable-default": ("the default of `{name}` is mutable.", "use a tuple, or an optional parameter and None"),
        "annotation": (
            "it has no type `{text}`.",
            "use Tensor, int, float, bool, str, or a List, Dict, Optional or fixed-length Tuple of them",
        ),
        "attribute-annotation": (
            "the class declares `{name}` as `{annotation}`, which it has no type for.",
            "remove that annotation, or use a List, Dict, Optional or fixed-length Tuple of plain types",
        ),
        "annotation-as-text": (
            "under `from __future__ import annotations` it cannot read the class's annotation of `{name}`.",
            "remove that import, or the annotation",
        ),
        "static-forward": (
            "it passes the module as the first argument of a static `forward`.",
            "make it a plain method",
        ),
        "module-as-argument": ("a module cannot be passed as an argument.", "call it where it is an attribute"),
    }
