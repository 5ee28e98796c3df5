from modellint.rules.rule import Report, Rule, Run
from modellint.rules.traced_values import is_root_argument, why_traced
from modellint.semantics.mode import TensorUse
from modellint.semantics.tensors import Use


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

    None: the right change depends on what the code is for.
    """

    code = "ML405"
    name = "traced-star-unpack"
    targets = ("fx",)
    fact = TensorUse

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
