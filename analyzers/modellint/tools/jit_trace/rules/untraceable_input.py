from modellint.lint.rule import Report, Rule, Run
from modellint.tools.jit_trace import facts


class UntraceableInput(Rule[facts.OddInput]):
    """An example input of `jit.trace` is no tensor.

    ## Why

    `jit.trace` takes tensors, in tuples, lists and dicts. A number, a bool, a string, None or an empty list gives
    `RuntimeError: Type 'Tuple[Tensor, int]' cannot be traced`. The legacy ONNX exporter takes them.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x, times):
            return x * times

    def scenario():
        torch.jit.trace(Net(), (torch.ones(2, 4), 2))  # breaks: trace
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x, times):
            return x * times

    def scenario():
        torch.jit.trace(Net(), (torch.ones(2, 4), torch.tensor(2)))
    ```
    """

    code = "ML440"
    name = "untraceable-input"
    targets = ("trace",)
    fact = facts.OddInput

    def check(self, fact: facts.OddInput, run: Run) -> Report | None:
        message = f"jit.trace raises: it takes only tensors, and the example for `{fact.name}` holds {fact.what}."
        advice = "pass a tensor, leave the argument to its default, or trace a wrapper module that passes it"
        return Report(message, advice=advice, root_only=True)
