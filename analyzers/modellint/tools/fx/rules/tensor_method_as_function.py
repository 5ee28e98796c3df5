import ast

from modellint.findings import Fix
from modellint.lint.activations import LAYERS
from modellint.lint.attributes import SAME, can_become_layer, self_attribute
from modellint.lint.editor import Editor, as_operand
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.facts import DescriptorOnProxy


class TensorMethodAsFunction(Rule[DescriptorOnProxy]):
    """A method such as `torch.Tensor.tanh` is used as a function.

    ## Why

    Looked up on the class, a method written in C accepts only a real tensor, and FX gives it a Proxy: `TypeError:
    descriptor 'tanh' for 'torch._C.TensorBase' objects doesn't apply to a 'Proxy' object`. `x.tanh()` and `torch.tanh`
    both trace.

    ## Example

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.act = torch.Tensor.tanh  # breaks: fx script

        def forward(self, x):
            return self.act(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.act = nn.Tanh()

        def forward(self, x):
            return self.act(x)

    def build():
        return Net(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Safe: a stored activation becomes the matching layer, and a direct call becomes `x.tanh()`.
    """

    code = "ML104"
    name = "tensor-method-as-function"
    targets = ("fx",)
    fact = DescriptorOnProxy

    def check(self, fact: DescriptorOnProxy, run: Run) -> Report | None:
        message = f"FX stops at the call of `{fact.name}`: looked up on the class, it refuses a Proxy."
        advice = f"call `x.{fact.name.rpartition('.')[2]}()`, or store an `nn` layer"
        place = fact.taken if run.project.is_editable(fact.taken.path) else fact.where
        return Report(message, place, [(fact.where, "called here")], advice)

    def fix(self, fact: DescriptorOnProxy, run: Run, editor: Editor) -> Fix | None:
        taken = fact.taken
        if editor.where is not taken or not isinstance(taken.node, ast.Attribute):
            return None
        match taken.enclosing()[0]:
            case ast.Call(func=taken.node, args=[first, *rest]) as call if not isinstance(first, ast.Starred):
                others = ", ".join(map(editor.text, [*rest, *call.keywords]))
                editor.replace(call, f"{as_operand(editor.text(first))}.{taken.node.attr}({others})")
                return editor.safe(f"call the method on the tensor {SAME}")
            case ast.Assign(targets=[target]) if fact.name in LAYERS and (name := self_attribute(target)):
                if can_become_layer(taken, name):
                    editor.replace(taken, code := f"{editor.name_for(f'torch.nn.{LAYERS[fact.name]}')}()")
                    return editor.safe(f"use `{code}` {SAME}")
        return None
