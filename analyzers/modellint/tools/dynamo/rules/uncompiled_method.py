import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor, one_line
from modellint.lint.evidence import line_of
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.dynamo.calls import UncompiledCall


class UncompiledMethod(Rule[UncompiledCall]):
    """A method is called through a compiled module, and runs eagerly.

    ## Why

    `torch.compile(model)` compiles calls of the module that it returns. Any other method is looked up on the
    original, so even its `self(x)` is the uncompiled model. The results are right, and nothing is faster.

    ## Example

    ```python
    import torch
    from torch import nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

        def predict(self, x):
            return self.fc(x).softmax(-1)

    def scenario():
        graphs = []
        fast = torch.compile(Tagger(), fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph)
        fast.predict(torch.randn(2, 4))  # breaks: compile
        assert graphs
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x)

        def predict(self, x):
            return self.fc(x).softmax(-1)

    def scenario():
        graphs = []
        fast = torch.compile(Tagger(), fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph)
        fast(torch.randn(2, 4)).softmax(-1)
        assert graphs
    ```

    ## Fix

    Unsafe: the method is compiled too, with the same options. It must then be free of graph breaks.
    """

    code = "ML209"
    name = "uncompiled-method"
    targets = ("compile",)
    fact = UncompiledCall

    def check(self, fact: UncompiledCall, run: Run) -> Report | None:
        return Report(
            f"`{fact.name}` runs uncompiled: only a call of the compiled module itself goes through `torch.compile`.",
            causes=[(fact.compiled, "compiled here")],
            advice="compile the method, or use `model.compile()` if the method calls `self(...)`",
            silent=True,
            possible=not fact.fullgraph,
            trail=f"compiled at {line_of(fact.compiled, run)}",
        )

    def fix(self, fact: UncompiledCall, run: Run, editor: Editor) -> Fix | None:
        site, statement = fact.compiled, fact.compiled.statement()
        match statement:
            case ast.Assign(targets=[target], value=ast.Call(func=callee, args=[_], keywords=keywords) as call):
                if call is site.node:
                    method = f"{editor.text(target, site.piece)}.{fact.name}"
                    arguments = ", ".join([method, *[one_line(editor.text(k, site.piece)) for k in keywords]])
                    editor.insert_after(
                        site.at(statement), f"{method} = {editor.text(callee, site.piece)}({arguments})"
                    )
                    return editor.unsafe(f"compile `{fact.name}` too (it must then be free of graph breaks)")
        return None
