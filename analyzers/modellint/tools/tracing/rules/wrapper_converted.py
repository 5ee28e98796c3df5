import ast

from modellint.findings import Fix
from modellint.interpreter.conventions import Convention
from modellint.lint.editor import Editor, as_operand, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax.names import References
from modellint.tools.tracing.wrappers import WrapperConverted


def _tells_wrappers_apart(test: ast.AST) -> bool:
    callees = References([test]).callees.keys()
    return bool(callees & {"isinstance", "hasattr", "type"}) or any(map(Convention.TELLS_WRAPPERS_APART.fits, callees))


class WrapperTraced(Rule[WrapperConverted]):
    """A `DataParallel` or compiled wrapper is given to a tool that needs the model inside it.

    ## Why

    | Wrapper | Tool | Raises |
    |---|---|---|
    | `DataParallel`, DDP | FX | `TraceError: Proxy object cannot be iterated` |
    | `DataParallel`, DDP | TorchScript | `NotSupportedError`, for the `*inputs` of its `forward` |
    | `DataParallel` | the TorchScript ONNX exporter | `ValueError: torch.nn.DataParallel is not supported` |
    | `torch.compile` | FX, TorchScript, `torch.jit.trace`, that exporter | various |

    The model inside is still checked for that tool.

    ## Example

    ```python
    import torch
    from torch import fx, nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        model = nn.DataParallel(Tagger())
        fx.symbolic_trace(model)  # breaks: fx
    ```

    ## Use instead

    ```python
    import torch
    from torch import fx, nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

    def scenario():
        model = nn.DataParallel(Tagger())
        fx.symbolic_trace(model.module)
    ```

    ## Fix

    Unsafe: the tool gets the model inside. The result's checkpoint keys lack the wrapper's prefix.
    """

    code = "ML822"
    name = "wrapper-traced"
    targets = ("fx", "script", "trace")
    fact = WrapperConverted

    def check(self, fact: WrapperConverted, run: Run) -> Report | None:
        if any(_tells_wrappers_apart(condition.where.node) for condition in fact.where.conditions):
            return None  # The script tells wrappers apart in a way that was not followed.
        wrapper = "what `torch.compile` returns" if fact.attribute == "_orig_mod" else f"a `{fact.wrapper.class_name}`"
        return Report(
            f"`{fact.tool}` raises: it is given {wrapper}, not the model inside.",
            causes=[(fact.wrapper.where, "wrapped here")],
            advice=f"pass its `.{fact.attribute}`",
        )

    def fix(self, fact: WrapperConverted, run: Run, editor: Editor) -> Fix | None:
        is_argument = isinstance(next(iter(fact.where.enclosing()), None), (ast.Call, ast.keyword))
        if editor.where is not fact.where or fact.where.conditions or not is_argument:
            return None
        editor.replace(fact.where, f"{as_operand(one_line(editor.text(fact.where.node)))}.{fact.attribute}")
        return editor.unsafe(f"pass `.{fact.attribute}` (the result's checkpoint keys lack that prefix)")
