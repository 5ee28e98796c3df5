from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.models.mode import TensorUse
from modellint.models.tensors import Kind, Use
from modellint.tools.tracing.fixes import call_sites, hiding, unpacking
from modellint.tools.tracing.traced_values import is_root_argument, why_traced


class TracedStarUnpack(Rule[TensorUse]):
    """`*` or `**` on a traced value.

    ## Why

    Star-unpacking iterates, and FX does not know how many items a Proxy has:
    `TraceError: Proxy object cannot be iterated`. The root's own `*args` and `**kwargs` are each one Proxy. On a child
    they are ordinary Python values.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x.relu().view(*x.shape)  # breaks: fx

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x.relu().view(x.shape)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    - Safe: `x.view(*shape)` loses its star, `*x.shape[:2]` is indexed, and `b, n, h = *x.shape, heads` or `*_, h, w =
      x.shape` unpacks a fixed number of names.
    - Safe: `(*shape, -1)` becomes `shape + (-1,)`, which FX records. Quantization fails on that sum, so it is not
      written for a real call of a quantizer.
    - Unsafe: the parts of `*x.chunk(n)` are named, which raises on a tensor too small for `n` parts.
    - Safe: code that calls no layer moves into a function behind `torch.fx.wrap`. FX records it as one call, so it is
      not quantized. This is unsafe when TorchScript would need a type that is not known.
    - Unsafe, for an argument of the root: the real call gets `concrete_args`, or the model is traced inside an
      `nn.Sequential`, which prefixes its keys with `0.`.
    - Unsafe, as the last resort under FX: FX records the function or child layer that holds the line as one call.
    """

    code = "ML405"
    name = "traced-star-unpack"
    targets = ("fx",)
    fact = TensorUse
    is_local = True

    def check(self, fact: TensorUse, run: Run) -> Report | None:
        tensor = fact.tensor
        if fact.use is not Use.STAR:
            return None
        star = "**" if fact.detail == "keywords" else "*"
        message = f"FX stops here: `{star}` unpacks a traced value, whose length FX does not know."
        if is_root_argument(tensor):
            advice = "give the root named parameters, or trace a wrapper module that has them"
        else:
            advice = "pass the shape whole, or index it with constants"
        return Report(message, causes=[why_traced(tensor)], advice=advice, root_only=is_root_argument(tensor))

    def fix(self, fact: TensorUse, run: Run, editor: Editor) -> Fix | None:
        if is_root_argument(fact.tensor):
            return call_sites.for_root_argument(fact.tensor, run, editor)
        rewrites = [unpacking.regroup_assignment]
        if fact.tensor.kind is Kind.SHAPE:
            rewrites += [unpacking.pass_shape_whole, unpacking.index_shape]
            is_quantized = run.conversion is not None and run.conversion.tool.startswith("prepare")
            rewrites += [] if is_quantized else [unpacking.join_shapes]
        rewrites += [unpacking.spell_out_chunks] if fact.tensor.kind is Kind.PARTS else []
        return first_fix(fact.where, editor, *rewrites, hiding.hide_statement, hiding.hide_expression)
