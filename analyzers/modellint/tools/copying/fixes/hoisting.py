"""Turn a lambda or nested function into a module-level function or a method, with a `partial` for its captures."""

import ast
import re
from typing import NamedTuple

from modellint.findings import Fix
from modellint.interpreter import External, Function, Iterator, SourceModule, Value, Where, options
from modellint.interpreter.objects import Opaque
from modellint.interpreter.where import span
from modellint.lint.editor import Editor, NoFix, one_line
from modellint.models.layers import is_layer
from modellint.models.tensors import Tensor
from modellint.syntax.names import References
from modellint.syntax.nodes import COMPREHENSIONS
from modellint.text.lines import LINE_END
from modellint.tools.copying import catalog
from modellint.tools.copying.fixes.scopes import FUNCTIONS, block_text, free_names, local_names, own_method
from modellint.tools.copying.names import is_decoration

SAME = "same outputs, same checkpoint keys"
_LOOPS = (ast.For, ast.While, *COMPREHENSIONS)
_READ_THEIR_SCOPE = frozenset({"super", "locals", "vars", "eval", "exec", "__class__"})


class _Captures(NamedTuple):
    names: list[str]
    vary: bool
    """Whether a loop rebinds one, so that the closure sees only its last value."""


def hoist(function: Function, editor: Editor, hint: str = "") -> Fix:
    where, node = function.where, function.node
    if function.attrs or _is_tied_to_its_place(node) or getattr(node, "decorator_list", None):
        raise NoFix
    if isinstance(node, ast.AsyncFunctionDef) or (
        function.owner is not None and not function.is_local and node.args.defaults
    ):
        raise NoFix
    if not isinstance(node, ast.Lambda) and is_decoration(function):
        return add_wraps(function, editor)
    captures = _captures(function)
    as_method = "self" in captures.names and _is_in_method(where)
    passed = [name for name in captures.names if not (as_method and name == "self")]
    signature, arguments = _signature(function, passed, as_method, editor)
    body = _body(function, editor)
    wanted = _name_for(function, hint)
    if as_method:
        name = editor.fresh(f"_{wanted}")
        editor.insert_after(where.at(where.piece.tree()[0]), f"\ndef {name}{signature}:{body}")
    else:
        name = _define(editor, where, wanted, f"{signature}:{body}")
    reference = f"self.{name}" if as_method else name
    if arguments:
        reference = f"{editor.name_for('functools.partial')}({', '.join([reference, *arguments])})"
    if isinstance(node, ast.Lambda):
        editor.replace(where, reference)
    else:
        _replace_definition(function, reference, editor)
    what = (
        f"use {'the method' if as_method else 'a module-level function'} `{name}`{' in a partial' if arguments else ''}"
    )
    if captures.vary:
        return editor.unsafe(f"{what} (each then keeps its own value of the loop's variable, not the last one)")
    known = function.captures()
    is_scriptable = all(isinstance(known.get(name), (Function, External)) for name in captures.names)
    if arguments and is_scriptable and not isinstance(node, ast.Lambda):
        editor.changes("TorchScript cannot compile a partial")
    return editor.safe(f"{what} ({SAME})")


def _is_tied_to_its_place(function: ast.AST) -> bool:
    """Whether it reads its scope by reflection, rebinds an outer variable, or has a name that its class mangles."""
    found = References([function])
    is_mangled = any(name.startswith("__") and not name.endswith("__") for name in found.attributes)
    return is_mangled or ast.Nonlocal in found.kinds or not _READ_THEIR_SCOPE.isdisjoint(found.globals)


def add_wraps(wrapper: Function, editor: Editor) -> Fix:
    """A decorator's wrapper pickles once it has the name of the function that it replaces."""
    wrapped = [name for name, value in wrapper.captures().items() if isinstance(value, Function)]
    if len(wrapped) != 1 or getattr(wrapper.node, "decorator_list", True):
        raise NoFix
    editor.insert_before(wrapper.where, f"@{editor.name_for('functools.wraps')}({wrapped[0]})")
    return editor.safe(f"add `functools.wraps` to the decorator ({SAME})")


def _is_in_method(where: Where) -> bool:
    try:
        _, method = own_method(where)
    except NoFix:
        return False
    return local_names(where)["self"] == [method.args.args[0]]


def _captures(function: Function) -> _Captures:
    where, node = function.where, function.node
    visible, known = local_names(where), function.captures()
    outside = {name for part in ast.iter_child_nodes(node.args) for name in free_names(part)}
    used = list(dict.fromkeys(name.id for name in free_names(node) if name not in outside))
    script = where.frame.vars if where.frame.function is None else {}
    names = [name for name in used if name in visible or is_layer(script.get(name))]
    loops = [span(loop) for loop in where.enclosing() if isinstance(loop, _LOOPS)]
    vary = False
    for name in names:
        if not all(_may_be_copied(value) for value, _ in options(known.get(name) or Value())):
            raise NoFix
        for binder in visible.get(name, ()):
            start, end = span(binder)
            if any(first <= start and end <= last for first, last in loops):
                vary = True
            elif end > span(node)[0] and not (isinstance(binder, ast.With) and start < span(node)[0]):
                raise NoFix
    return _Captures(names, vary)


def _may_be_copied(value: Value) -> bool:
    """`deepcopy` leaves alone what a closure captures, but copies what a partial holds."""
    if isinstance(value, External):
        row = catalog.named(value.name)
        return row is None or row.copies
    if isinstance(value, Tensor):
        return not value.grad or bool(value.role)
    return not isinstance(value, (SourceModule, Iterator)) and not (
        isinstance(value, Opaque) and value.name in catalog.MADE
    )


def _signature(function: Function, passed: list[str], as_method: bool, editor: Editor) -> tuple[str, list[str]]:
    """The new parameter list, and the arguments of the partial. Defaults that are no constants move there too."""
    node, piece, visible = function.node, function.where.piece, local_names(function.where)
    given = node.args
    positional = [*given.posonlyargs, *given.args]
    defaults = dict(zip(reversed(positional), reversed(given.defaults))) | dict(
        zip(given.kwonlyargs, given.kw_defaults)
    )
    moved = {p: value for p, value in defaults.items() if value is not None and not isinstance(value, ast.Constant)}
    returns = getattr(node, "returns", None)
    annotations = [returns, *[p.annotation for p in ast.walk(given) if isinstance(p, ast.arg)]]
    if given.posonlyargs or (given.vararg and moved.keys() & set(positional)):
        raise NoFix
    if any(
        name.id in visible or name.id == _class_name(function)
        for part in annotations
        if part
        for name in free_names(part)
    ):
        raise NoFix

    def spell(parameter: ast.arg) -> str:
        text, default = parameter.arg, None if parameter in moved else defaults.get(parameter)
        if parameter.annotation is not None:
            text += f": {one_line(editor.text(parameter.annotation, piece))}"
        return (
            text if default is None else f"{text}{' = ' if parameter.annotation else '='}{editor.text(default, piece)}"
        )

    plain = [parameter for parameter in positional if parameter not in moved]
    if positional[: len(plain)] != plain:
        raise NoFix
    late = [spell(parameter) for parameter in (*positional[len(plain) :], *given.kwonlyargs)]
    arguments = [
        f"{p.arg}={one_line(editor.text(moved[p], piece))}" for p in (*positional, *given.kwonlyargs) if p in moved
    ]
    parts = ["self"] * as_method
    if (given.vararg or given.kwarg) and passed:
        parts, arguments = [*parts, *passed, "/"], passed + arguments
    else:
        late, arguments = late + passed, arguments + [f"{name}={name}" for name in passed]
    parts += map(spell, plain)
    if given.vararg:
        parts.append(f"*{spell(given.vararg)}")
    elif late and (given.kwonlyargs or any(parameter in defaults for parameter in plain)):
        parts.append("*")
    parts += late + ([f"**{spell(given.kwarg)}"] if given.kwarg else [])
    return f"({', '.join(parts)}){f' -> {one_line(editor.text(returns, piece))}' if returns else ''}", arguments


def _class_name(function: Function) -> str:
    return function.owner.name if function.owner else ""


def _body(function: Function, editor: Editor) -> str:
    """All that follows the colon."""
    where, node = function.where, function.node
    if isinstance(node, ast.Lambda):
        return f"\n    return {one_line(editor.text(node.body, where.piece))}"
    depth, skeleton = 0, where.piece.source.skeleton
    for offset in range(*span(node)):
        character = skeleton[where.piece.start + offset]
        depth += (character in "([{") - (character in ")]}")
        if character == ":" and not depth:
            return block_text(where, offset + 1)
    raise NoFix


def _name_for(function: Function, hint: str) -> str:
    """After what the lambda is assigned to or passed as."""
    node = function.node
    if not isinstance(node, ast.Lambda):
        return node.name.lstrip("_") or "function"
    if is_identity(node):
        return "identity"
    child: ast.AST = node
    for parent in function.where.enclosing():
        match parent:
            case ast.keyword(arg=str(name)) | ast.Assign(targets=[ast.Attribute(attr=name) | ast.Name(id=name)]):
                hint = name
            case ast.Dict(keys=keys, values=values) if child in values:
                key = keys[values.index(child)]
                hint = str(key.value) if isinstance(key, ast.Constant) else hint
            case ast.Call(func=ast.Attribute(attr=name)) if name.endswith("_hook"):
                hint = name.removeprefix("register_")
            case ast.FunctionDef(name=name) if isinstance(child, ast.Return):
                hint = name
            case ast.IfExp() | ast.Return() | ast.BoolOp() | ast.If():
                child = child if isinstance(child, ast.Return) else parent
                continue
        break
    hint = re.sub(r"\W+", "_", hint).strip("_").lower()
    return hint if hint.isidentifier() else "function"


def is_identity(node: ast.Lambda) -> bool:
    parameters = list(ast.iter_child_nodes(node.args))
    only = node.args.args[0] if len(parameters) == 1 and node.args.args else None
    return only is not None and isinstance(node.body, ast.Name) and node.body.id == only.arg


def _define(editor: Editor, where: Where, wanted: str, rest: str) -> str:
    """Add the function, unless an earlier fix left the very same one."""
    for piece in editor.source.pieces:
        is_above = (
            piece.kind == "def" and piece.end <= where.piece.start and len(editor.source.bindings[piece.name]) == 1
        )
        if (
            is_above
            and piece.text.split() == f"def {piece.name}{rest}".split()
            and piece.name not in local_names(where)
        ):
            return piece.name
    name = editor.fresh(f"_{wanted}")
    editor.add_top_level(f"def {name}{rest}", where.piece)
    return name


def _replace_definition(function: Function, reference: str, editor: Editor) -> None:
    """A function that is named once is replaced there; otherwise its name becomes a variable."""
    where, node = function.where, function.node
    block, outer = where.enclosing()[0], next(scope for scope in where.enclosing() if isinstance(scope, FUNCTIONS))
    uses = [name for name in ast.walk(outer) if isinstance(name, ast.Name) and name.id == function.name]
    is_single = len(local_names(where)[function.name]) == 1 and len(uses) == 1 and uses[0] in ast.walk(block)
    if is_single and not node.args.defaults and not node.args.kw_defaults:
        scopes = [scope for scope in where.at(uses[0]).enclosing() if isinstance(scope, (*FUNCTIONS, *COMPREHENSIONS))]
        if scopes[0] is outer:
            editor.replace(where.at(uses[0]), reference)
            remove_with_blank_line(editor, where)
            return
    editor.replace(where, f"{function.name} = {reference}")


def remove_with_blank_line(editor: Editor, statement: Where) -> None:
    """Remove a nested definition together with the empty line that set it off."""
    text, (start, end) = statement.piece.text, span(statement.node)
    gap = re.match(rf"[ \t]*(?:#[^\r\n]*)?(?:{LINE_END.pattern})[ \t]*(?=[\r\n])", text[end:])
    editor.remove(statement.at(ast.Pass(col_offset=start, end_col_offset=end + (gap.end() if gap else 0))))
