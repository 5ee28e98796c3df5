from modellint.tools.fx.facts import InputsMissing
from modellint.tools.tracing.refusals import RefusalRule


class MissingExampleInputs(RefusalRule):
    """`prepare_fx` or `prepare_qat_fx` is called without `example_inputs`.

    ## Why

    The argument came with torch 1.13, and older tutorials leave it out:
    `TypeError: prepare_fx() missing 1 required positional argument: 'example_inputs'`. A project that has an older
    torch gets no finding.

    ## Example

    ```python
    import torch
    from torch import nn
    from torch.ao.quantization import get_default_qconfig_mapping
    from torch.ao.quantization.quantize_fx import prepare_fx

    def scenario():
        model = nn.Sequential(nn.Linear(4, 4)).eval()
        prepare_fx(model, get_default_qconfig_mapping())  # breaks: fx
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn
    from torch.ao.quantization import get_default_qconfig_mapping
    from torch.ao.quantization.quantize_fx import prepare_fx

    def scenario():
        model = nn.Sequential(nn.Linear(4, 4)).eval()
        prepare_fx(model, get_default_qconfig_mapping(), (torch.ones(2, 4),))
    ```
    """

    code = "ML425"
    name = "missing-example-inputs"
    targets = ("fx",)
    fact = InputsMissing
