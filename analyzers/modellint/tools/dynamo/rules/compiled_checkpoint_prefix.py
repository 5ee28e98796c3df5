import ast

from modellint.findings import Fix
from modellint.lint.editor import Editor
from modellint.lint.queries import operand, require
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.dynamo.checkpoints import PrefixMismatch


class CompiledCheckpointPrefix(Rule[PrefixMismatch]):
    """Weights go between a compiled module and a plain one, whose keys differ.

    ## Why

    `torch.compile(model)` returns a wrapper that holds the model as `_orig_mod`, so every key of its `state_dict()`
    starts with `_orig_mod.`. Loading that into the plain model raises `Missing key(s) in state_dict`, and so does the
    reverse. With `strict=False` nothing is loaded, and nothing is said. `model.compile()` keeps the keys.

    ## Example

    ```python
    import torch
    from torch import nn

    def scenario():
        model = torch.compile(nn.Linear(4, 4), backend="eager")
        torch.save(model.state_dict(), "weights.pt")  # breaks: compile
        nn.Linear(4, 4).load_state_dict(torch.load("weights.pt"))
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    def scenario():
        model = torch.compile(nn.Linear(4, 4), backend="eager")
        torch.save(model._orig_mod.state_dict(), "weights.pt")
        nn.Linear(4, 4).load_state_dict(torch.load("weights.pt"))
    ```

    ## Fix

    Unsafe: the state is taken from, or loaded into, `_orig_mod`. Files that were saved before keep their old keys.
    """

    code = "MLD21"
    name = "compiled-checkpoint-prefix"
    targets = ("compile",)
    fact = PrefixMismatch

    def check(self, fact: PrefixMismatch, run: Run) -> Report | None:
        effect = "Loading these weights fails" if fact.is_strict else "Weights are silently left out"
        if fact.from_wrapper:
            why, where, other = "their keys have `_orig_mod.` in them", fact.where, (fact.loaded, "loaded here")
        else:
            why, where, other = "its keys have `_orig_mod.` in them", fact.loaded, (fact.where, "taken here")
        return Report(
            f"{effect}: the module is compiled, so {why}, and the other model's do not.",
            where,
            causes=[other, (fact.compiled.where, "compiled here")],
            advice="compile with `model.compile()`, which keeps the keys",
            silent=not fact.is_strict,
        )

    def fix(self, fact: PrefixMismatch, run: Run, editor: Editor) -> Fix | None:
        where = editor.where
        match where.node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name) as model, attr="state_dict" | "load_state_dict")):
                require(where.frame.vars.get(name) is fact.compiled)
                editor.replace(model, f"{operand(where, model)}._orig_mod")
                return editor.unsafe("use the module inside the wrapper (files saved before keep their old keys)")
        return None
