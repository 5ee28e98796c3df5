from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export import facts


class UnexportableOutput(Rule[facts.BadOutput]):
    """The root returns something that export cannot take apart.

    ## Why

    Outputs must be tensors, numbers, strings or None, in tuples, lists, dicts, named tuples and registered classes.
    Anything else, such as a dataclass, a distribution or the `DynamicCache` of transformers, gives `RuntimeError: Found
    <class 'Scores'> in output, which is not a known type`.

    ## Example

    ```python
    from dataclasses import dataclass

    import torch
    from torch import nn

    @dataclass
    class Scores:
        logits: torch.Tensor

    class Net(nn.Module):
        def forward(self, x):
            return Scores(x * 2)  # breaks: export

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),))
    ```

    ## Use instead

    ```python
    from dataclasses import dataclass

    import torch
    from torch import nn

    @dataclass
    class Scores:
        logits: torch.Tensor

    torch.export.register_dataclass(Scores)

    class Net(nn.Module):
        def forward(self, x):
            return Scores(x * 2)

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),))
    ```
    """

    code = "ML435"
    name = "unexportable-output"
    targets = ("export",)
    fact = facts.BadOutput

    def check(self, fact: facts.BadOutput, run: Run) -> Report | None:
        message = f"torch.export fails: the root's output holds {fact.what}, which it cannot take apart."
        message += " Unless another file registers that class." * fact.maybe_registered
        advice = "return tensors in a tuple or dict, or register the class as a pytree node"
        causes = [(fact.made, "made here")] if fact.made else []
        return Report(message, causes=causes, advice=advice, possible=fact.maybe_registered, root_only=True)
