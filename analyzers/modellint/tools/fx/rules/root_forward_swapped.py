import ast

from modellint.findings import Fix
from modellint.interpreter import Bound, Frame, Function, Where
from modellint.lint.editor import Editor, NoFix, one_line
from modellint.lint.references import assignments
from modellint.lint.rule import Report, Rule, Run
from modellint.syntax import Piece
from modellint.syntax.nodes import dotted, uses
from modellint.tools.fx.root import RootSwap
from modellint.tools.tracing.fixes.wrapping import NEW_KEYS, add_wrapper, rebindable, wrap_root


class RootForwardSwapped(Rule[RootSwap]):
    """`forward` is replaced on the model that FX traces.

    ## Why

    FX reads `forward` from the root's class, not from the instance. It raises nothing and traces the wrong code.
    That holds for `symbolic_trace`, `prepare_fx`, `prepare_qat_fx` and MQBench. The other tracers and exporters
    follow the swap, and so does FX on a submodule.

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

        def predict(self, x):
            return self.fc(x).softmax(-1)

    def scenario():
        model = Tagger()
        model.forward = model.predict  # breaks: fx
        x = torch.randn(2, 4)
        assert torch.allclose(fx.symbolic_trace(model)(x), model(x))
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

        def predict(self, x):
            return self.fc(x).softmax(-1)

    class Predictor(nn.Module):
        def __init__(self, model):
            super().__init__()
            self.model = model

        def forward(self, x):
            return self.model.predict(x)

    def scenario():
        model = Predictor(Tagger())
        x = torch.randn(2, 4)
        assert torch.allclose(fx.symbolic_trace(model)(x), model(x))
    ```

    ## Fix

    Unsafe. A swap inside the class becomes a flag, on which the class's `forward` branches. Outputs and checkpoint
    keys stay the same, but TorchScript then compiles both methods. Any other swap gets a wrapper module, which
    puts `model.` before the checkpoint keys.
    """

    code = "ML201"
    name = "root-forward-swapped"
    targets = ("fx",)
    fact = RootSwap

    def check(self, fact: RootSwap, run: Run) -> Report | None:
        cls = fact.root.class_name
        if fact.original is None:
            message = f"FX stops with NotImplementedError: it reads `forward` from the class, and `{cls}` has none."
        else:
            message = f"FX ignores this swap and traces `{cls}.forward` instead: it reads `forward` from the class."
        original = fact.original.function if isinstance(fact.original, Bound) else None
        return Report(
            message,
            causes=[(original.where, "this is what FX traces") if isinstance(original, Function) else None],
            advice="trace a wrapper module whose `forward` makes the wanted call, or branch in the class's `forward`",
            silent=fact.original is not None,
            root_only=True,
            conditions=fact.conditions,
            trail=cls,
        )

    def fix(self, fact: RootSwap, run: Run, editor: Editor) -> Fix | None:
        owner: ast.expr | None = None
        match fact.where.node if editor.where is fact.where else None:
            case ast.Assign(targets=[ast.Attribute(value=ast.Name() as owner)], value=value):
                if isinstance(value, ast.Attribute) and dotted(value.value) == dotted(owner):
                    for attempt in (_branch_in_forward, _replace_by_wrapper):
                        try:
                            return attempt(fact, Editor(editor.where), owner, value.attr)
                        except NoFix:
                            continue
            case ast.Assign(targets=[ast.Attribute(value=owner)]) | ast.Call(args=[owner, _, _]):
                pass
        return wrap_root(editor, run.conversion, fact.swap, owner)


def _replace_by_wrapper(fact: RootSwap, editor: Editor, owner: ast.expr, method: str) -> Fix:
    variable = rebindable(fact.where, owner)
    name = add_wrapper(editor, fact.where, fact.swap, method)
    editor.replace(fact.where, f"{variable} = {name}({variable})")
    return editor.unsafe(f"use a `{name}` module whose `forward` calls `{method}` (same outputs; {NEW_KEYS})")


def _branch_in_forward(fact: RootSwap, editor: Editor, owner: ast.expr, method: str) -> Fix:
    cls = fact.where.piece.parent
    old, new = (value.function if isinstance(value, Bound) else None for value in (fact.original, fact.swap))
    if dotted(owner) != "self" or cls is None or not isinstance(old, Function) or not isinstance(new, Function):
        raise NoFix
    parameters = [parameter.arg for parameter in old.node.args.args]
    is_plain = not (
        old.node.args.vararg or old.node.args.kwarg or old.node.args.kwonlyargs or old.node.args.posonlyargs
    )
    same_signature = is_plain and ast.dump(old.node.args) == ast.dump(new.node.args) and parameters[:1] == ["self"]
    if old.where.piece.parent is not cls or not same_signature or isinstance(old.node, ast.Lambda):
        raise NoFix
    if new.where.piece.uses(".forward") or len(assignments(fact.where, "self.forward", [cls])) != 1:
        raise NoFix
    flag = editor.fresh(f"use_{method.lstrip('_')}")
    _set_flag(fact.where, editor, cls, flag)
    editor.needs_attribute(flag)
    branch = f"if self.{flag}:\n    return self.{method}({', '.join(parameters[1:])})"
    editor.insert_before(old.where.at(old.node.body[0]), branch)
    return editor.unsafe(
        f"let `forward` branch on `self.{flag}` (same outputs, same checkpoint keys; TorchScript compiles both methods)"
    )


def _set_flag(swap: Where, editor: Editor, cls: Piece, flag: str) -> None:
    """The flag must be an instance attribute from the start, or TorchScript does not see it."""
    init = cls.bindings.get("__init__", [None])[-1]
    function = init.tree()[0] if init is not None and init.tree() else None
    if init is None or not isinstance(function, ast.FunctionDef):
        raise NoFix
    guard = next(iter(swap.enclosing()), None)
    if swap.node in function.body:
        editor.replace(swap, f"self.{flag} = True")
    elif isinstance(guard, ast.If) and guard in function.body and guard.body == [swap.node] and not guard.orelse:
        editor.replace(guard, f"self.{flag} = bool({one_line(editor.text(guard.test))})")
    else:
        base = next((line for line in function.body if uses(line, ".__init__")), None)
        if not isinstance(base, ast.Expr):
            raise NoFix
        editor.insert_after(Where(Frame(swap.frame.namespace, init, {}), base), f"self.{flag} = False")
        editor.replace(swap, f"self.{flag} = True")
