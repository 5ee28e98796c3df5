from typing import ClassVar

from modellint.tools.torchscript.rules.base import Reasons, ScriptRule


class UnsupportedSyntax(ScriptRule):
    """Python syntax that TorchScript does not have.

    ## Why

    TorchScript parses the whole of every function that `forward` reaches, and refuses `try`, lambdas, nested functions,
    imports, sets, `:=`, `match`, `yield`, `**` in a call, a filter or second loop in a comprehension, and formats in
    f-strings: `UnsupportedNodeError: try blocks aren't supported`. A `torch.jit.is_scripting()` test does not hide
    them.

    The ML6 rules are not a whole TorchScript type checker. They leave out the overloads of torch's operators, `Union`
    types, the methods of plain classes, the inside of torch's own layers, and any branch whose test depends on a type
    that was not worked out. `modellint verify --target script` runs the real compiler.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            try:  # breaks: script
                return x.view(-1, 8)
            except RuntimeError:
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
            if x.numel() % 8 == 0:
                return x.view(-1, 8)
            return x

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    None. Code that only eager runs need can move to a method marked `@torch.jit.unused`.
    """

    code = "ML601"
    name = "unsupported-syntax"
    reasons: ClassVar[Reasons] = {
        "syntax": ("it does not support {what}.", "rewrite it, or move it to a method marked `@torch.jit.unused`"),
        "recursion": ("`{name}` is called recursively.", "use a loop"),
        "private-name": ("it does not mangle private names, so it cannot find `{name}`.", "use one leading underscore"),
        "tensor-unpacked": ("it cannot unpack a tensor.", "unpack `x.unbind(0)`"),
        "tensor-field-set": ("it cannot set `.{name}` of a tensor.", "use `copy_()` or `requires_grad_()`"),
    }
