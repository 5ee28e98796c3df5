from modellint.tools.fx.observers import PackedWeightRead
from modellint.tools.tracing.refusals import RefusalRule


class QuantizedWeightRead(RefusalRule):
    """`forward` uses the weight or bias of a layer that FX quantization replaces.

    ## Why

    A quantized linear or convolution layer packs its parameters, and `weight` and `bias` are methods there. The graph
    still reads them as tensors, so the model prepares and calibrates, and fails after `convert_fx`:
    `AttributeError: 'function' object has no attribute 'dtype'`. If the layer is fused with the next one, preparing
    may already fail.

    It is reported when torch's default qconfig and backend apply to the whole model.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.ao.quantization import get_default_qconfig_mapping
    from torch.ao.quantization.quantize_fx import convert_fx, prepare_fx

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x.to(self.fc.weight.dtype))  # breaks: fx

    def scenario():
        x = torch.ones(2, 4)
        prepared = prepare_fx(Net().eval(), get_default_qconfig_mapping(), (x,))
        prepared(x)
        convert_fx(prepared)(x)
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch.ao.quantization import get_default_qconfig_mapping
    from torch.ao.quantization.quantize_fx import convert_fx, prepare_fx

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x.float())

    def scenario():
        x = torch.ones(2, 4)
        prepared = prepare_fx(Net().eval(), get_default_qconfig_mapping(), (x,))
        prepared(x)
        convert_fx(prepared)(x)
    ```
    """

    code = "ML824"
    name = "quantized-weight-read"
    targets = ("fx",)
    fact = PackedWeightRead
