import ast

from modellint.findings import Fix
from modellint.libraries.torch.names import is_c_builtin, short_name
from modellint.lint.editor import Editor, as_operand
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.nodes import callee_name
from modellint.tools.tinynn.mode import InPlaceFunction

_HAVE_FLAG = frozenset({"celu_", "elu_", "hardtanh_", "leaky_relu_", "selu_", "threshold_"})


class TinynnInPlaceFunction(Rule[InPlaceFunction]):
    """An in-place function, which TinyNN leaves out of the code that it generates.

    ## Why

    TinyNN raises nothing for `torch.relu_`, `F.leaky_relu_` and the other functions that end in `_`, but the model that
    it writes lacks the operation, and so gives other results. In-place methods such as `x.relu_()` are kept, and so is
    `F.relu(x, inplace=True)`.

    Measured with TinyNN cddc412. No package registry has TinyNN, so the tests do not rerun it.

    ## Example

    ```python
    # needs: tinynn
    from pathlib import Path
    import torch
    from torch import nn
    from tinynn.graph.tracer import model_tracer, trace

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return torch.relu_(self.fc(x))  # breaks: tinynn

    def scenario():
        with model_tracer():
            trace(Net(), torch.randn(2, 4)).generate_code("written.py", "written.pth", "Written")
        assert "relu" in Path("written.py").read_text()
    ```

    ## Use instead

    ```python
    # needs: tinynn
    from pathlib import Path
    import torch
    from torch import nn
    from tinynn.graph.tracer import model_tracer, trace

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 4)

        def forward(self, x):
            return self.fc(x).relu_()

    def scenario():
        with model_tracer():
            trace(Net(), torch.randn(2, 4)).generate_code("written.py", "written.pth", "Written")
        assert "relu" in Path("written.py").read_text()
    ```

    ## Fix

    Safe: calls the method of that name, or the function with `inplace=True`.
    """

    code = "ML831"
    name = "tinynn-in-place-function"
    targets = ("tinynn",)
    fact = InPlaceFunction

    def check(self, fact: InPlaceFunction, run: Run) -> Report | None:
        message = f"TinyNN silently leaves `{short_name(fact.name)}` out of the model that it generates."
        return Report(message, advice="use the tensor's method, `inplace=True`, or an `nn` layer", silent=True)

    def fix(self, fact: InPlaceFunction, run: Run, editor: Editor) -> Fix | None:
        call, last = fact.where.node, fact.name.rpartition(".")[2]
        if editor.where is not fact.where or not isinstance(call, ast.Call) or not call.args:
            return None
        if callee_name(call) != last or isinstance(call.args[0], ast.Starred):
            return None
        first, *rest = map(editor.text, [*call.args, *call.keywords])
        if is_c_builtin(f"torch.Tensor.{last}"):
            code = f"{as_operand(first)}.{last}({', '.join(rest)})"
        elif last in _HAVE_FLAG:
            code = f"{editor.name_for(f'torch.nn.functional.{last[:-1]}')}({', '.join([first, *rest, 'inplace=True'])})"
        else:
            return None
        editor.replace(call, code)
        return editor.safe("use the equivalent that TinyNN keeps (same outputs, same checkpoint keys)")
