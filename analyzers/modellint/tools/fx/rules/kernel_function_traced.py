from functools import partial

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import first_fix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.facts import KernelLayerCalled
from modellint.tools.fx.fixes import nodes


class KernelFunctionTraced(Rule[KernelLayerCalled]):
    """FX reaches a function that transformers' kernel decorator has made a layer of.

    ## Why

    Where the `kernels` package is installed, `@use_kernel_forward_from_hub` replaces a function with an `nn.Module`.
    That layer belongs to no model, so FX cannot name it: `NameError: module is not installed as a submodule`.
    transformers 5.27.1 installs `kernels`, and decorates `apply_rotary_pos_emb` of Llama and many other models so.
    Without `kernels` the decorator does nothing, and nothing is reported.

    ## Example

    ```python
    # needs: transformers==5.27.1 kernels==0.19.3
    import torch
    from torch import nn
    from transformers.integrations import use_kernel_forward_from_hub

    @use_kernel_forward_from_hub("gate")
    def gate(x):
        return x * torch.sigmoid(x)

    class Net(nn.Module):
        def forward(self, x):
            return gate(x)  # breaks: fx

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    # needs: transformers==5.27.1 kernels==0.19.3
    import torch
    from torch import nn
    from transformers.integrations import use_kernel_forward_from_hub

    @use_kernel_forward_from_hub("gate")
    def gate(x):
        return x * torch.sigmoid(x)

    @torch.fx.wrap
    def untraced_gate(x):
        return gate(x)

    class Net(nn.Module):
        def forward(self, x):
            return untraced_gate(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe: the call goes through a wrapped function, so it is one node of the graph and is not quantized.
    """

    code = "ML618"
    name = "kernel-function-traced"
    targets = ("fx",)
    fact = KernelLayerCalled

    def check(self, fact: KernelLayerCalled, run: Run) -> Report | None:
        message = f"FX stops here: `kernels` makes a layer of `{fact.function.name}`, which is not a submodule."
        advice = "call it from a function that has `@torch.fx.wrap`"
        return Report(message, causes=[(fact.function.where, "decorated here")], advice=advice)

    def fix(self, fact: KernelLayerCalled, run: Run, editor: Editor) -> Fix | None:
        return first_fix(fact.where, editor, partial(nodes.layer_as_node, function=fact.function, call=fact.call))
