from modellint.lint.rule import Report, Rule, Run
from modellint.tools.copying.replicas import LeftOnOriginal


class SharedByReplicas(Rule[LeftOnOriginal]):
    """Under `DataParallel`, a stored method or closure runs on the original model, not on the replica.

    ## Why

    On several GPUs, `nn.DataParallel` makes a shallow copy of each layer and gives it that GPU's weights. An attribute
    that holds a bound method, a closure over `self` or a partial over a layer is copied as it is, so every replica
    calls the original, whose weights are on the first GPU. The others then fail, as their inputs are on another device.
    With one GPU or none there is no replica, and the model works.

    `DistributedDataParallel` makes no replicas. The tests have no GPU: they make one replica with the method that
    `DataParallel` uses, and check which model its attribute leads to.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self, fast=True):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.step = self.fast if fast else self.slow  # breaks: deepcopy

        def fast(self, x):
            return self.fc(x)

        def slow(self, x):
            return self.fc(self.fc(x))

        def forward(self, x):
            return self.step(x)

    def scenario():
        parallel = nn.DataParallel(Net())
        replica = parallel.module._replicate_for_data_parallel()  # What each GPU gets.
        assert replica.step.__self__ is replica
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self, fast=True):
            super().__init__()
            self.fc = nn.Linear(4, 4)
            self.is_fast = fast

        def step(self, x):
            return self.fc(x) if self.is_fast else self.fc(self.fc(x))

        def forward(self, x):
            return self.step(x)

    def scenario():
        parallel = nn.DataParallel(Net())
        replica = parallel.module._replicate_for_data_parallel()  # What each GPU gets.
        assert replica.step.__self__ is replica
    ```

    ## Fix

    None.
    """

    code = "ML323"
    name = "shared-by-replicas"
    targets = ("deepcopy",)
    fact = LeftOnOriginal

    def check(self, fact: LeftOnOriginal, run: Run) -> Report:
        holder = f"{fact.layer.cls.name}.{fact.attribute}"
        return Report(
            f"The replicas of `DataParallel` use the first GPU's weights: `{holder}` still leads to the original. "
            "Only if it runs on several GPUs.",
            causes=[(fact.wrapped, "wrapped here")],
            advice="store the choice and make it in a method, or use `DistributedDataParallel`",
            possible=True,
        )
