from modellint.lint.rule import Report, Rule, Run
from modellint.tools.jit_trace import mode


class DeviceFrozen(Rule[mode.DeviceFrozen]):
    """`jit.trace` keeps the device that the example had, and the traced module is moved.

    ## Why

    `x.device` is a constant of the trace. A tensor that is made with `device=x.device`, or moved with `.to(x.device)`,
    stays there when the traced module goes to another device: `RuntimeError: Expected all tensors to be on the same
    device`. It is reported only where the result is seen to be moved.

    On the `meta` device the error is `RuntimeError: Tensor on device cpu is not on the expected device meta`.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x + torch.ones(4, device=x.device)  # breaks: trace

    def scenario():
        traced = torch.jit.trace(Net(), torch.ones(2, 4))
        traced.to("meta")(torch.ones(2, 4, device="meta"))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def forward(self, x):
            return x + torch.ones(4, device=x.device)

    def scenario():
        torch.jit.trace(Net().to("meta"), torch.ones(2, 4, device="meta"), check_trace=False)
    ```
    """

    code = "ML521"
    name = "device-frozen"
    targets = ("trace",)
    fact = mode.DeviceFrozen

    def check(self, fact: mode.DeviceFrozen, run: Run) -> Report | None:
        if run.conversion is None or {"to", "cuda", "cpu"}.isdisjoint(run.conversion.later):
            return None
        message = "jit.trace keeps the example's device here. Only if the traced module is moved to another, it fails."
        return Report(message, advice="trace on the final device, or keep this tensor in a buffer", possible=True)
