from modellint.tools.fx import observers
from modellint.tools.tracing.refusals import RefusalRule


class SizeObserved(RefusalRule):
    """FX quantization puts an observer on arithmetic with sizes.

    ## Why

    `prepare_fx` observes each `+` and `*` unless it can tell that no tensor takes part. It can for sizes and ints, but
    not for a shape plus a tuple, or a size and a float. The first call of the prepared model then raises:
    `AttributeError: 'torch.Size' object has no attribute 'detach'`. What is passed to the method `reshape` is spared.

    It is reported when torch's default qconfig and backend apply to the whole model.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.ao.quantization import get_default_qconfig_mapping
    from torch.ao.quantization.quantize_fx import prepare_fx

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x).view(x.shape[:-1] + (2, 2))  # breaks: fx

    def scenario():
        x = torch.ones(2, 4)
        prepared = prepare_fx(Net().eval(), get_default_qconfig_mapping(), (x,))
        prepared(x)
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch.ao.quantization import get_default_qconfig_mapping
    from torch.ao.quantization.quantize_fx import prepare_fx

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x).reshape(x.shape[:-1] + (2, 2))

    def scenario():
        x = torch.ones(2, 4)
        prepared = prepare_fx(Net().eval(), get_default_qconfig_mapping(), (x,))
        prepared(x)
    ```
    """

    code = "ML825"
    name = "size-observed"
    targets = ("fx",)
    fact = observers.SizeObserved
