"""The fix that most of this family shares: a module whose class-level `forward` makes the wanted call."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Bound, Function, Instance, Value, Where
from modellint.lint.editor import Editor, NoFix, one_line
from modellint.lint.queries import require
from modellint.models.events import Conversion
from modellint.tools.tracing.rehearsal import definition
from modellint.tools.tracing.results import Converted

NEW_KEYS = "checkpoint keys and node names gain the prefix `model.`"
_MODULE_METHODS = frozenset({"eval", "train", "to", "cpu", "cuda", "float", "half", "parameters", "modules", "apply"})
_MODEL_KEYWORDS = ("root", "model", "func", "mod")


def required_parameters(callee: Value | None) -> list[str]:
    """Optional ones are left out: on a root, FX would make proxies of them."""
    found = definition(callee) if callee else None
    if found is None:
        raise NoFix
    function, names = found
    arguments = function.node.args
    positional = [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)]
    optional = positional[len(positional) - len(arguments.defaults) :]
    names = [name for name in names if name not in optional] or names[:1]
    if not names or None in arguments.kw_defaults or "self" in names:
        raise NoFix
    return names


def add_wrapper(editor: Editor, site: Where, callee: Value | None, method: str = "") -> str:
    """Define the wrapper above the statement that holds `site`. Without a method it calls the model itself."""
    parameters = ", ".join(required_parameters(callee))
    name = editor.fresh(f"{method.title().replace('_', '') or 'Call'}Wrapper")
    code = f"""\
class {name}({editor.name_for("torch.nn.Module")}):
    def __init__(self, model):
        super().__init__()
        self.model = model
        self.training = model.training

    def forward(self, {parameters}):
        return self.model{f".{method}" if method else ""}({parameters})"""
    editor.add_top_level(code, site.piece)
    return name


def model_argument(call: Where) -> Where:
    if not isinstance(call.node, ast.Call):
        raise NoFix
    nodes = [*call.node.args[:1], *[keyword.value for keyword in call.node.keywords if keyword.arg in _MODEL_KEYWORDS]]
    if not nodes or isinstance(nodes[0], ast.Starred):
        raise NoFix
    return call.at(nodes[0])


def wrap_argument(editor: Editor, conversion: Conversion | None, callee: Value | None, method: str = "") -> str:
    """Wrap the model where it is handed to the tool."""
    if conversion is None or not _takes_any_root(conversion):
        raise NoFix
    argument = model_argument(conversion.where)
    name = add_wrapper(editor, argument, callee, method)
    editor.replace(argument, f"{name}({one_line(argument.piece.text_of(argument.node))})")
    return name


def _takes_any_root(conversion: Conversion) -> bool:
    """The other tools, and these options, name parts of the root or need the same root again."""
    if conversion.tool not in ("symbolic_trace", "torch.jit.trace") and not conversion.tool.startswith("prepare"):
        return False
    named = conversion.where.piece.references
    by_name = any("module_name" in word for word in (*named.callees, *named.keywords, *named.strings))
    return not conversion.options.concrete_args and not by_name


def rebindable(statement: Where, owner: ast.expr) -> str:
    """The local variable that `owner` is, if a wrapper can take its place after the statement."""
    function = statement.frame.function
    if not isinstance(owner, ast.Name) or owner.id == "self" or (function and function.is_lambda):
        raise NoFix
    if any(isinstance(node, (ast.For, ast.While)) for node in statement.enclosing()):
        raise NoFix
    source, start = statement.piece.source, statement.piece.start + statement.node.end_col_offset  # type: ignore[attr-defined]
    pieces = [statement.piece] if function else [piece for piece in source.pieces if piece.end > start]
    later = [
        node
        for piece in pieces
        for tree in piece.tree()
        for node in ast.walk(tree)
        if piece.start + getattr(node, "col_offset", 0) > start
    ]

    def is_owner(node: ast.AST | None) -> bool:
        return isinstance(node, ast.Name) and node.id == owner.id

    if any(isinstance(n, ast.Attribute) and is_owner(n.value) and n.attr not in _MODULE_METHODS for n in later):
        raise NoFix
    is_parameter = function is not None and owner.id in [parameter.arg for parameter in function.node.args.args]
    if is_parameter:  # The caller sees the wrapper only through the result.
        caller = next(statement.callers(), None)
        is_returned = any(isinstance(node, ast.Return) and is_owner(node.value) for node in later)
        if not is_returned or (caller is not None and isinstance(caller.statement(), ast.Expr)):
            raise NoFix
    elif not any(map(is_owner, later)):
        raise NoFix
    return owner.id


def wrap_root(editor: Editor, conversion: Conversion | None, callee: Value | None, owner: ast.expr | None) -> Fix:
    """Make the root a child, whose calls FX does follow: at the tool's call, or else after the finding's statement."""
    try:
        name = wrap_argument(editor, conversion, callee)
    except NoFix:
        if owner is None:
            raise
        editor = Editor(editor.where)
        statement = editor.where.at(editor.where.statement())
        variable = rebindable(statement, owner)
        name = add_wrapper(editor, statement, callee)
        editor.insert_after(statement, f"{variable} = {name}({variable})")
    return editor.unsafe(f"trace a `{name}` module that calls the model (same outputs; {NEW_KEYS})")


def trace_method_instead(editor: Editor, result: Converted, name: str, method: Value | None) -> Fix:
    """For a result of which only one method is used: trace that method, and call the result itself."""
    source = result.source
    if not isinstance(method, Function) or not isinstance(source, Instance) or result.path:
        raise NoFix
    callee = Bound(method, source)
    count = len(required_parameters(callee))
    if result.conversion.target == "trace" and len(result.conversion.examples[0].args) != count:
        raise NoFix
    for use in {use.where.node: use for use in result.uses}.values():
        if use.name in _MODULE_METHODS:
            continue
        node, call = use.where.node, next(iter(use.where.enclosing()), None)
        if use.name != name or not isinstance(node, ast.Attribute) or not isinstance(call, ast.Call):
            raise NoFix
        if call.func is not node or len(call.args) != count or call.keywords:
            raise NoFix
        editor.replace(use.where, use.where.piece.text_of(node.value))
    wrapper = wrap_argument(editor, result.conversion, callee, name)
    return editor.unsafe(f"trace a `{wrapper}` module whose `forward` calls `{name}`, and call the result ({NEW_KEYS})")


def trace_swap_instead(editor: Editor, result: Converted, swap: Where) -> Fix:
    """For `graph.forward = model.method`: trace that method in the first place."""
    callee, statement, traced = result.attrs.get("forward"), swap.at(swap.statement()), result.conversion.where
    match statement.node:
        case ast.Assign(targets=[_], value=ast.Attribute(attr=name)) if isinstance(callee, Bound):
            require(callee.receiver is result.source and swap.frame.function is traced.frame.function)
        case _:
            raise NoFix
    require(all(isinstance(node, ast.FunctionDef) for node in statement.enclosing()))
    start = statement.location().start
    require(all(use.name in ("", *_MODULE_METHODS) for use in result.uses))
    require(all(use.name or use.where.location().start > start for use in result.uses))
    editor.remove(statement)
    wrapper = wrap_argument(editor, result.conversion, callee, name)
    return editor.unsafe(f"trace a `{wrapper}` module whose `forward` calls `{name}` ({NEW_KEYS})")
