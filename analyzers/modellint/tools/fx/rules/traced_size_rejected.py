from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Use
from modellint.tools.tracing.fixes import hiding, operations
from modellint.tools.tracing.traced_values import is_root_argument, why_traced


class TracedSizeRejected(Rule[TensorUse]):
    """A traced value in a torch call that cannot record it.

    ## Why

    FX records a call when torch's argument parser notices a Proxy. These forms fail before it does:

    - A traced size first of several, as in `torch.zeros(n, 3)` or `buffer.expand(n, -1)`:
      `TypeError: zeros() takes 1 positional argument but 2 were given`.
    - A slice of a buffer or constant, as in `buffer[:, :n]`: `TypeError: slice indices must be integers or None`.
      The same slice of a parameter works.
    - `torch.tensor`, `as_tensor`, `from_numpy`, `torch.Size`, `torch.Tensor` and `Variable` of a traced value,
      `buffer.type(x.dtype)` and `torch.autocast(x.device.type)`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x[:, :3] + torch.zeros(x.size(0), 3)  # breaks: fx

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x[:, :3] + torch.zeros((x.size(0), 3))

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    - Safe: separate sizes become a tuple, `.type(x.dtype)` becomes `.to(x.dtype)`, and `as_tensor` of a tensor goes.
    - Unsafe: a slice becomes `torch.narrow`, which raises where the slice would have stopped at the end.
    - Safe: code that calls no layer moves into a function behind `torch.fx.wrap`. FX records it as one call, so it is
      not quantized. This is unsafe when TorchScript would need a type that is not known.
    - Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML411"
    name = "traced-size-rejected"
    targets = ("fx",)
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor, name = fact.tensor, fact.detail.removeprefix("torch.")
        if fact.use is Use.SIZE_ARGUMENT:
            message = f"FX stops here: `{name}` rejects a traced size as the first of several arguments."
            advice = "pass the sizes as one tuple"
        elif fact.use is Use.SLICE_BOUND:
            message = "FX stops here: a buffer or constant cannot be sliced by a traced size."
            advice = "use `torch.narrow`"
        elif fact.use is Use.CONCRETE_ARGUMENT:
            message = f"FX stops here: `{name}` does not accept a traced value."
            advice = (
                "use `.to(dtype)`"
                if name == "Tensor.type"
                else "move the call into a function hidden with `torch.fx.wrap`"
            )
        else:
            return None
        return Report(message, causes=[why_traced(tensor)], advice=advice, root_only=is_root_argument(tensor))

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if fact.use is Use.SIZE_ARGUMENT:
            return first_fix(fact.where, editor, operations.sizes_as_tuple)
        direct = operations.narrow_for_slice if fact.use is Use.SLICE_BOUND else operations.to_for_type
        plain = partial(operations.drop_as_tensor, tensor=fact.tensor)
        return first_fix(fact.where, editor, direct, plain, hiding.hide_expression)
