from modellint.tools.jit_trace import facts
from modellint.tools.tracing.refusals import RefusalRule


class UnfreezableModule(RefusalRule):
    """`torch.jit.freeze` gets a module in training mode, or a plain one.

    ## Why

    `RuntimeError: Freezing is currently only implemented for modules in eval mode`. A new module is in training mode,
    and TorchScript keeps that. `freeze`, `optimize_for_inference` and `optimize_for_mobile` all need TorchScript:
    `RuntimeError: Freezing expects a ScriptModule as input`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.jit.freeze(torch.jit.trace(Net(), torch.ones(2, 4)))  # breaks: trace
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x * 2

    def scenario():
        torch.jit.freeze(torch.jit.trace(Net().eval(), torch.ones(2, 4)))
    ```
    """

    code = "ML868"
    name = "unfreezable-module"
    targets = ("script", "trace")
    fact = facts.BadFreeze
