from modellint.lint.rule import Report, Rule, Run
from modellint.tools.export import facts


class RefusedByStrictExport(Rule[facts.StrictRefusal]):
    """Code that only `strict=True` cannot export.

    ## Why

    With `strict=True` Dynamo reads the code, and raises `Unsupported` at `time.time()` and its kin,
    `logging.getLogger`, `nn.Parameter` and layers with weights that are made in `forward`, `Variable`,
    `torch.manual_seed`, `backward`, `torch.autograd.grad`, `resize_`, `pack_padded_sequence`, `tolist()` of a float
    tensor and Python's `random`. The default, `strict=False`, just runs these. In return Dynamo accepts numpy, `len`,
    `int`, `.data` and a plain `assert` on a tensor.

    The commonest error is `Unsupported: Attempted to call function marked as skipped`.

    ## Example

    ```python
    import time

    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            self.started = time.time()  # breaks: export
            return x * 2

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),), strict=True)
    ```

    ## Use instead

    ```python
    import time

    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            self.started = time.time()
            return x * 2

    def scenario():
        torch.export.export(Net(), (torch.randn(2, 4),))
    ```
    """

    code = "ML436"
    name = "refused-by-strict-export"
    targets = ("export",)
    fact = facts.StrictRefusal

    def check(self, fact: facts.StrictRefusal, run: Run) -> Report | None:
        return Report(f"torch.export stops here: with `strict=True` it cannot trace {fact.what}.", advice=fact.advice)
