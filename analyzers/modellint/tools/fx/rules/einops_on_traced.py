from functools import partial

from modellint.findings import Fix
from modellint.interpreter import Instance
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Use
from modellint.tools.tracing.fixes import einops, hiding
from modellint.tools.tracing.traced_values import why_traced


class EinopsOnTraced(Rule[TensorUse]):
    """An einops function or layer on a traced value.

    ## Why

    einops picks its backend by the type of the tensor, and has none for a Proxy:
    `RuntimeError: Tensor type unknown to einops <class 'torch.fx.proxy.Proxy'>`. FX traces into the `Rearrange` and
    `Reduce` layers, which look a recipe up by the input's rank: `KeyError: Proxy(getattr_1)`.

    ## Example

    ```python
    import torch
    from einops import rearrange
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return rearrange(x, "a b -> b a")  # breaks: fx

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from einops import rearrange
    from torch import nn

    torch.fx.wrap("rearrange")

    class Net(nn.Module):
        def forward(self, x):
            return rearrange(x, "a b -> b a")

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    - Safe: the file gets `torch.fx.wrap` for the function. A call such as `einops.rearrange(...)` moves into a wrapped
      function.
    - Unsafe: a `Rearrange` or `Reduce` layer becomes a subclass that calls the wrapped function. It has the same
      outputs and keys, but does not script.
    - Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML408"
    name = "einops-on-traced"
    targets = ("fx",)
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        if fact.use is not Use.EINOPS:
            return None
        if isinstance(layer := fact.container, Instance):
            message = f"FX stops here: it traces into einops' `{fact.detail}`, which needs the rank of its input."
            advice = "make the layer an FX leaf, or call the einops function behind `torch.fx.wrap`"
            return Report(message, causes=[(layer.where, "the layer is made here")], advice=advice)
        name = fact.detail.rpartition(".")[2]
        message = f"FX stops here: einops' `{name}` does not accept a traced value."
        advice = f'import it by name and call `torch.fx.wrap("{name}")` in this file'
        return Report(message, causes=[why_traced(fact.tensor)], advice=advice)

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if isinstance(layer := fact.container, Instance):
            return first_fix(layer.where, editor, partial(einops.traceable_layer, kind=fact.detail))
        return first_fix(fact.where, editor, einops.wrap_function, hiding.hide_expression)
