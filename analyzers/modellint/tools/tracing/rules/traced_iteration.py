from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Kind, Use
from modellint.tools import TOOLS
from modellint.tools.tracing.fixes import call_sites, hiding, unpacking
from modellint.tools.tracing.traced_values import is_root_argument, why_traced


class TracedIteration(Rule[TensorUse]):
    """Iteration over a traced value.

    ## Why

    FX does not know how many items a Proxy has, even when it is the result of `chunk(2)` or a shape:
    `TraceError: Proxy object cannot be iterated`. That covers `for`, comprehensions, `in`, `list`, `zip`, `map` and
    `sum`. Unpacking into a fixed number of names, as in `a, b = x.chunk(2)`, works.

    `torch.export` and `torch.compile` fail only when tensor values decide the length.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            a, b = (part.relu() for part in x.chunk(2))  # breaks: fx
            return a + b

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            a, b = x.chunk(2)
            return a.relu() + b.relu()

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    - Safe: in `q, k, v = map(f, parts)` or a comprehension, the items are named one by one.
    - Unsafe: so are the parts of `chunk(n)` elsewhere, which then raises on a tensor too small for `n` parts.
    - Safe: code that calls no layer moves into a function behind `torch.fx.wrap`. FX records it as one call, so it is
      not quantized. This is unsafe when TorchScript would need a type that is not known.
    - Unsafe, for an argument of the root: the real call gets `concrete_args`, or the model is traced inside an
      `nn.Sequential`, which prefixes its keys with `0.`.
    - Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML403"
    name = "traced-iteration"
    targets = ("fx", "export", "compile")
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor = fact.tensor
        if fact.use is not Use.ITERATE or (run.target != "fx" and not (tensor.ragged and tensor.kind is Kind.TENSOR)):
            return None
        if run.target != "fx":
            message = f"{TOOLS[run.target].title} stops here: tensor values decide how many items this has."
            return Report(message, causes=[why_traced(tensor)], advice="work on the whole tensor with a mask")
        what = (
            "`in`"
            if fact.detail == "in"
            else "this loop"
            if fact.detail in ("for", "comprehension")
            else f"`{fact.detail}()`"
        )
        message = f"FX stops here: {what} goes through a traced value, whose length FX does not know."
        if is_root_argument(tensor):
            advice = "give the root one named parameter for each item, or trace a wrapper module that does"
        else:
            advice = "unpack into a fixed number of names first, or index with constants"
        return Report(message, causes=[why_traced(tensor)], advice=advice, root_only=is_root_argument(tensor))

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if run.target != "fx":
            return None
        rewrites = [unpacking.spell_out_mapped] if fact.tensor.kind in (Kind.PARTS, Kind.SHAPE, Kind.TENSOR) else []
        rewrites += [unpacking.spell_out_chunks] if fact.tensor.kind is Kind.PARTS else []
        rewrites += [hiding.hide_statement] if fact.tensor.role != "variadic" else []
        return first_fix(fact.where, editor, *rewrites) or call_sites.for_root_argument(fact.tensor, run, editor)
