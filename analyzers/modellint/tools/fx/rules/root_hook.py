import ast

from modellint.findings import Fix
from modellint.interpreter import Bound, Function
from modellint.lint.editor import Editor, NoFix, one_line
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.fx.root import RootHook
from modellint.tools.tracing.fixes.wrapping import wrap_root
from modellint.tools.tracing.rehearsal import definition


class HookOnRoot(Rule[RootHook]):
    """A forward hook is registered on the model that FX traces.

    ## Why

    FX calls the root's `forward` directly, so the root's own hooks never run and are not in the graph. Nothing
    raises. Hooks on submodules do run. A hook that leaves the data alone is reported only where the model is
    really traced.

    ## Example

    ```python
    import torch
    from torch import nn

    def soften(module, inputs, output):
        return output / 3

    class Head(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)
            self.register_forward_hook(soften)  # breaks: fx

        def forward(self, x):
            return self.fc(x)

    def build():
        return Head(), [(torch.randn(2, 4),)]
    ```

    ## Use instead

    ```python
    import torch
    from torch import nn

    class Head(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc = nn.Linear(4, 3)

        def forward(self, x):
            return self.fc(x) / 3

    def build():
        return Head(), [(torch.randn(2, 4),)]
    ```

    ## Fix

    Unsafe. A hook that `__init__` registers is called from `forward` instead, which also changes direct calls of
    `forward`. Otherwise the model is traced inside a wrapper module, which puts `model.` before the checkpoint keys.
    """

    code = "ML206"
    name = "hook-on-root"
    targets = ("fx",)
    fact = RootHook

    def check(self, fact: RootHook, run: Run) -> Report | None:
        changes = fact.effect == "changes"
        if not changes and not run.real:
            return None
        lost = "what this hook does to the data" if changes else "this hook"
        return Report(
            f"The graph leaves out {lost}: FX calls the root's `forward` directly, past its hooks.",
            advice="move the logic into `forward`, or trace a wrapper module that calls the model"
            if changes
            else "register the hook on the GraphModule",
            silent=True,
            possible=not changes,
            root_only=True,
            trail=fact.root.class_name,
        )

    def fix(self, fact: RootHook, run: Run, editor: Editor) -> Fix | None:
        if fact.effect != "changes":
            return None
        match fact.where.node if editor.where is fact.where else None:
            case ast.Call(func=ast.Attribute(value=ast.Name(id="self")), args=[hook], keywords=[]):
                try:
                    return _call_from_forward(fact, Editor(editor.where), hook)
                except NoFix:
                    return wrap_root(editor, run.conversion, fact.forward, None)
            case ast.Call(func=ast.Attribute(value=owner)):
                return wrap_root(editor, run.conversion, fact.forward, owner)
        return None


def _call_from_forward(fact: RootHook, editor: Editor, hook: ast.expr) -> Fix:
    forward = fact.forward.function if isinstance(fact.forward, Bound) else None
    found, statement = definition(fact.hook.function), fact.where.statement()
    init = fact.where.frame.function
    if not isinstance(forward, Function) or found is None or init is None or init.name != "__init__":
        raise NoFix
    is_unconditional = isinstance(statement, ast.Expr) and statement in init.node.body  # type: ignore[operator]
    is_nameable = not found[0].is_local and not found[0].is_lambda and isinstance(hook, (ast.Name, ast.Attribute))
    is_local = isinstance(hook, ast.Name) and hook.id in fact.where.frame.vars
    if (
        fact.hook.kind != "post"
        or not is_unconditional
        or not is_nameable
        or is_local
        or forward.owner is not init.owner
    ):
        raise NoFix
    last, names = _only_return(forward), [parameter.arg for parameter in forward.node.args.args]
    _only_return(found[0])
    if last.value is None or names[:1] != ["self"] or len(names) < 2 or _assigns(forward, names):
        raise NoFix
    inputs = ", ".join(names[1:]) + "," * (len(names) == 2)
    output = one_line(forward.where.piece.text_of(last.value))
    output = f"({output})" if isinstance(last.value, ast.Tuple) and not output.startswith("(") else output
    editor.remove(statement)
    editor.replace(forward.where.at(last.value), f"{editor.text(hook)}(self, ({inputs}), {output})")
    return editor.unsafe(
        "call the hook from `forward` (same outputs and checkpoint keys; a direct `forward` call changes)"
    )


def _only_return(function: Function) -> ast.Return:
    returns = [node for node in ast.walk(function.node) if isinstance(node, ast.Return)]
    if len(returns) != 1 or isinstance(function.node, ast.Lambda) or function.node.body[-1] is not returns[0]:
        raise NoFix
    return returns[0]


def _assigns(function: Function, names: list[str]) -> bool:
    """Whether a parameter is rebound, so that the hook would no longer get the inputs."""
    targets = [t for n in ast.walk(function.node) for t in getattr(n, "targets", [getattr(n, "target", None)]) if t]
    return any(isinstance(node, ast.Name) and node.id in names[1:] for target in targets for node in ast.walk(target))
