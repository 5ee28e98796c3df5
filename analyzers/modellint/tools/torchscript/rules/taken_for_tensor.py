from typing import ClassVar

from modellint.tools.torchscript.rules.base import Reasons, ScriptRule


class TakenForTensor(ScriptRule):
    """A value that TorchScript takes for a tensor or a number is used as a dict, a list, text or a function.

    ## Why

    A parameter with no annotation is a tensor. Reading it by a key gives `RuntimeError: Unsupported operation: indexing
    tensor with unsupported index type 'str'`, and calling it gives `RuntimeError: cannot call a value of type
    'Tensor'`. Nor can a tensor or a number be compared with text.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, batch):
            return batch["image"] * 2  # breaks: script

    def build():
        return Net(), [({"image": torch.randn(2, 4)},)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, batch: dict[str, torch.Tensor]):
            return batch["image"] * 2

    def build():
        return Net(), [({"image": torch.randn(2, 4)},)]
    ```
    """

    code = "ML617"
    name = "taken-for-tensor"
    reasons: ClassVar[Reasons] = {
        "tensor-as-container": (
            "it takes `{name}` for a tensor, which {use}.",
            "annotate the parameter that it comes from",
        ),
        "compared-with-text": (
            "`{name}` is `{given}`, which it cannot compare with text.",
            "make it a `str`, with an annotation if it is a parameter",
        ),
    }
