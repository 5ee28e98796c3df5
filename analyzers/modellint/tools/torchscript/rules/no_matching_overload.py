from typing import ClassVar

from modellint.tools.torchscript.rules.base import Reasons, ScriptRule

_SPELL = "use the names and the order in torch's documentation, such as `dim` for `axis`"


class NoMatchingOverload(ScriptRule):
    """A call, operator or index that Python accepts, and that fits none of its compiled overloads.

    ## Why

    TorchScript matches each call against the operator's schemas: `RuntimeError: Arguments for call are not valid`. It
    has no numpy spellings such as `axis` (`Keyword argument axis unknown`), no `requires_grad` for `torch.zeros`, no
    list of tensors for a list of sizes, and no None among the sizes of an adaptive pool.

    Python's operators, builtins and container methods go the same way. `2 ** n` and `round(x)` are floats, a list holds
    one type, and a number cannot be compared with a tuple or None. A tensor takes no tuple, range or bool as one of its
    indices, and no tensor after `...`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return torch.cat([x, x], axis=1)  # breaks: script

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return torch.cat([x, x], dim=1)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```
    """

    code = "ML616"
    name = "no-matching-overload"
    reasons: ClassVar[Reasons] = {
        "operand-type": (
            "`{callee}` needs `{wanted}` for `{name}`, but it is given `{given}`.",
            "convert the argument",
        ),
        "keyword-unknown": ("a compiled `{callee}` takes no `{name}` with these arguments.", _SPELL),
        "argument-extra": ("a compiled `{callee}` has no place for `{text}`.", _SPELL),
        "argument-missing": ("a compiled `{callee}` needs `{name}` with these arguments.", "pass it"),
        "operator-types": ("compiled code has no `{text}` for {types}.", "give the operands types that go together"),
        "index-type": ("`{text}` is `{given}`, which is no index in compiled code.", "use an int, a list or a tensor"),
        "index-after-ellipsis": (
            "it cannot index with a tensor or a list after `...`.",
            "write out each `:`, or use `index_select`",
        ),
        "size-none": (
            "a compiled `nn.{name}` takes no None among its sizes.",
            "pool in `forward`, with the size read from the input",
        ),
    }
