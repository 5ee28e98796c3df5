from modellint.libraries.torch.custom_ops import CustomOpCalled
from modellint.lint.references import mentions
from modellint.lint.rule import Report, Rule, Run


class CustomOpWithoutFake(Rule[CustomOpCalled]):
    """A custom operator has no fake implementation.

    ## Why

    No tracer looks into a `torch.library.custom_op`, so its body may do anything. Export still needs the shape of its
    result, and without `register_fake` it raises `RuntimeError: There was no fake impl registered`. An operator that
    returns None needs none.

    ## Example

    ```python
    import torch
    from torch import nn

    @torch.library.custom_op("example::doubled", mutates_args=())
    def doubled(x: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(x.numpy() * 2)

    class Net(nn.Module):
        def forward(self, x):
            return doubled(x)  # breaks: export

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    @torch.library.custom_op("example::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(x.numpy() * 2)

    @twice.register_fake
    def _(x):
        return torch.empty_like(x)

    class Net(nn.Module):
        def forward(self, x):
            return twice(x)

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),))
    ```
    """

    code = "ML438"
    name = "custom-op-without-fake"
    targets = ("export",)
    fact = CustomOpCalled

    def check(self, fact: CustomOpCalled, run: Run) -> Report | None:
        defined = fact.op.function.where
        sites = [defined, fact.where, *fact.where.callers()]
        if any(mentions(site, "register_fake", "impl_abstract") for site in sites):
            return None
        is_far = any(site.path != defined.path for site in sites)
        message = "torch.export stops here: this custom operator has no fake implementation to give its result's shape."
        message += " Unless another file registers one." * is_far
        advice = "add a function with `@op.register_fake` that returns empty tensors of the right shapes"
        return Report(message, causes=[(defined, "defined here")], advice=advice, possible=is_far)
