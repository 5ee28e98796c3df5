"""Replace or hide the calls that TorchScript cannot compile."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Class, External
from modellint.interpreter.where import span, spanning
from modellint.libraries.torch.names import FUNCTIONAL
from modellint.lint.attributes import SAME, fresh_attribute, is_set_once, own_class
from modellint.lint.editor import Editor, one_line
from modellint.models.stock_layers import stock_name
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.fixes.lookups import is_harmless, settings_read

_SAME_IN_MATH = ("numpy.sqrt", "numpy.exp", "numpy.log", "numpy.sin", "numpy.cos", "numpy.tanh")
_FORWARDS = {
    **{f"torch.nn.Conv{rank}d": ("", "self.weight, self.bias") for rank in "123"},
    "torch.nn.Linear": ("linear", "self.weight, self.bias"),
    "torch.nn.LayerNorm": ("layer_norm", "self.normalized_shape, self.weight, self.bias, self.eps"),
    "torch.nn.GroupNorm": ("group_norm", "self.num_groups, self.weight, self.bias, self.eps"),
}


def call_base_directly(fact: Rejected, editor: Editor) -> Fix | None:
    """`super().forward(x)` becomes the one line that torch's layer has."""
    function, owner = fact.where.frame.function, fact.owner
    if owner is None or function is None or function.owner is None or stock_name(owner) not in _FORWARDS:
        return None
    if any(isinstance(base, Class) for base in function.owner.mro[1:]):
        return None
    match fact.where.enclosing():
        case [ast.Attribute(attr="forward") as method, ast.Call(args=[given], keywords=[]) as call, *_] if (
            call.func is method
        ):
            name, rest = _FORWARDS[str(stock_name(owner))]
            callee = editor.name_for(f"{FUNCTIONAL}.{name}") if name else "self._conv_forward"
            editor.replace(call, f"{callee}({one_line(editor.text(given))}, {rest})")
            return editor.safe(f"call `{callee}` {SAME}")
    return None


def build_in_init(fact: Rejected, editor: Editor) -> Fix | None:
    """Only a layer with neither weights nor a training mode behaves the same when it is kept."""
    layer = fact.subject
    if fact.owner is None or not isinstance(layer, External) or not is_harmless(layer):
        return None
    settings = settings_read(fact.where, fact.where.node, fact.owner)
    name = fresh_attribute(editor, fact.owner, layer.name.rpartition(".")[2].lower())
    editor.add_attribute(own_class(fact.where), name, one_line(editor.text(fact.where.node)))
    editor.replace(fact.where, f"self.{name}")
    if not all(is_set_once(editor, setting) for setting in settings):
        editor.changes("later changes to its arguments are not seen")
    return editor.unsafe(f"create it in `__init__`, as `self.{name}` {SAME}")


def use_equivalent(fact: Rejected, editor: Editor) -> Fix | None:
    name = fact.subject.name if isinstance(fact.subject, External) else ""
    match fact.where.node:
        case ast.Call(func=ast.Attribute(attr="bool") as method, args=[]) as call if fact.reason == "tensor-method":
            code = f"to({editor.name_for('torch.bool')})"
            editor.replace(spanning(span(method)[1] - len("bool"), span(call)[1]), code)
        case ast.Call(args=[_], keywords=[]) as call if name in _SAME_IN_MATH and fact.words.get("given") in (
            "int",
            "float",
        ):
            code = editor.name_for(name.replace("numpy", "math"))
            editor.replace(call.func, code)
        case ast.Call(args=[subject], keywords=[]) as call if name == "torch.is_tensor":
            code = f"isinstance({editor.text(subject)}, {editor.name_for('torch.Tensor')})"
            editor.replace(call, code)
        case _:
            return None
    return editor.safe(f"use `{code}` {SAME}")


def guard_for_eager(fact: Rejected, editor: Editor) -> Fix | None:
    """Neither a log message nor checkpointing changes a result, so a scripted model can do without."""
    name, statement = fact.subject.name if isinstance(fact.subject, External) else "", fact.where.statement()
    if name.startswith("logging.") and isinstance(statement, ast.Expr) and statement.value is fact.where.node:
        editor.require_own_line(statement)
        guard = f"not {editor.name_for('torch.jit.is_scripting')}()"
        editor.replace(statement, f"if {guard}:\n    {one_line(editor.text(statement))}")
        return editor.safe(f"log only when `{guard}` {SAME}")
    branch = fact.where.at(statement).enclosing()[0]
    if not name.startswith("torch.utils.checkpoint.") or not isinstance(branch, ast.If) or statement not in branch.body:
        return None
    if not branch.orelse and not isinstance(branch.body[-1], ast.Return):
        return None
    guard, test = f"not {editor.name_for('torch.jit.is_scripting')}()", one_line(editor.text(branch.test))
    is_loose = isinstance(branch.test, ast.IfExp) or (
        isinstance(branch.test, ast.BoolOp) and isinstance(branch.test.op, ast.Or)
    )
    editor.replace(branch.test, f"({test}) and {guard}" if is_loose else f"{test} and {guard}")
    return editor.safe(f"checkpoint only when `{guard}` {SAME}")
