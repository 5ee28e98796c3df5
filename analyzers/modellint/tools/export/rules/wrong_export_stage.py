from modellint.tools.export import lowering
from modellint.tools.tracing.refusals import RefusalRule


class WrongExportStage(RefusalRule):
    """A step after `torch.export` gets the model in another form than it needs.

    ## Why

    | Step | Needs | Otherwise |
    |---|---|---|
    | `prepare_pt2e`, `prepare_qat_pt2e` | `program.module()` | `AttributeError: ... no attribute 'meta'` |
    | ExecuTorch's `to_edge`, `to_edge_transform_and_lower` | the program | `... no attribute 'run_decompositions'` |
    | `aoti_compile_and_package` | the program | `ValueError: Only ExportedProgram is supported` |

    So a model that `convert_pt2e` has quantized must be exported once more. The second row was measured with
    ExecuTorch 1.6.0, and is rerun only where that is installed.

    ## Example

    ```python
    # needs: torchao
    import torch
    from torch import nn
    from torchao.quantization.pt2e.quantize_pt2e import prepare_pt2e
    from torchao.quantization.pt2e.quantizer.x86_inductor_quantizer import X86InductorQuantizer

    def scenario():
        program = torch.export.export(nn.Linear(4, 4), (torch.randn(2, 4),))
        prepare_pt2e(program, X86InductorQuantizer())  # breaks: export
    ```

    ## Use instead

    ```python
    # needs: torchao
    import torch
    from torch import nn
    from torchao.quantization.pt2e.quantize_pt2e import prepare_pt2e
    from torchao.quantization.pt2e.quantizer.x86_inductor_quantizer import X86InductorQuantizer

    def scenario():
        program = torch.export.export(nn.Linear(4, 4), (torch.randn(2, 4),))
        prepare_pt2e(program.module(), X86InductorQuantizer())
    ```

    ## Fix

    Safe: a program that goes to PT2E gets `.module()`.
    """

    code = "ML882"
    name = "wrong-export-stage"
    targets = ("export",)
    fact = lowering.WrongStage
