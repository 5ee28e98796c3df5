"""Moves code that calls no layer behind `torch.fx.wrap`, where it gets real values each time the graph runs."""

import ast
from collections.abc import Sequence
from itertools import takewhile

from modellint.findings import Fix
from modellint.interpreter import Const, Plain, Seq, Value, Where, options
from modellint.interpreter.where import span, spanning
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix, snake_case
from modellint.lint.queries import SAME, require, walk
from modellint.models.tensors import Kind, Tensor
from modellint.syntax.nodes import COMPREHENSIONS, callee_name
from modellint.text.lines import LINE_END
from modellint.tools.tracing.fixes import naming, operands
from modellint.tools.tracing.fixes.operands import Operand
from modellint.tools.tracing.traced_values import whole_test

MOST_LINES, LONGEST_BODY = 25, 100
_READ_LISTS = frozenset({"all", "any", "view", "reshape", "expand", "repeat", "pad", "interpolate", "cat", "stack"})
_LISTS = (ast.List, ast.ListComp)
_IMMOVABLE = (
    ast.Yield, ast.YieldFrom, ast.Await, ast.Global, ast.Nonlocal, ast.Delete, ast.NamedExpr, ast.FunctionDef,
    ast.ClassDef, ast.Import, ast.ImportFrom, ast.Try, ast.Match,
)  # fmt: skip


def wrap_builtin(where: Where, editor: Editor) -> Fix:
    require(common.is_builtin(where, where.node, "min", "max", "len", "round", "divmod"))
    require(not any(isinstance(node, (ast.GeneratorExp, ast.Lambda)) for node in ast.walk(where.node)))
    require(callee_name(where.node) != "len" or not _counts_a_list(where))
    return editor.safe(f"add `{common.wrap_name(where, editor, callee_name(where.node))}` ({SAME})")


def _counts_a_list(where: Where) -> bool:
    """Whether the file takes the length of a list that may hold tensors. A wrapped `len` gives a Proxy for that too."""
    for piece in (one for top in where.piece.source.index.callers("len") for one in top.members or [top]):
        nodes = [] if piece.name == "__init__" else list(walk(piece.tree()))
        made = [node for node in nodes if isinstance(node, ast.Assign)]
        lists = common.stores(node for node in made if any(isinstance(one, _LISTS) for one in walk([node.value])))
        counted = common.loads(node for node in nodes if callee_name(node) == "len")
        if {name.id for name in lists} & {name.id for name in counted}:
            return True
    return False


def hide_test(where: Where, editor: Editor) -> Fix:
    """The statement or conditional expression that this test steers. Hiding a test alone would gain nothing."""
    test = whole_test(where)
    holder = common.parent(test)
    if isinstance(holder, ast.IfExp) and holder.test is test.node:
        require(
            not any(
                isinstance(side, (ast.Constant, ast.List, ast.Lambda)) and not _is_number(side)
                for side in (holder.body, holder.orelse)
            )
        )
        return hide_expression(where.at(holder), editor)
    require(getattr(where.statement(), "test", None) is test.node)
    return hide_statement(where, editor)


def _is_number(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def hide_statement(where: Where, editor: Editor) -> Fix:
    """The statement that holds the place. If it returns, the rest of the function goes with it."""
    function, statement = common.function_of(where), _whole_statement(where)
    if outer := _hide_outer(where.at(statement), editor):
        return outer
    editor.require_own_line(statement)
    nodes: Sequence[ast.AST] = [statement]
    returns = any(isinstance(node, ast.Return) for node in walk([statement]))
    if returns and not _always_returns([statement]):
        require(statement in function.body)
        nodes = function.body[[*map(id, function.body)].index(id(statement)) :]
    _require_movable(nodes)
    results = [] if returns else operands.outputs(where, nodes)
    require(all(_may_be_traced(where.frame.vars.get(name)) or _is_only_read(where, name) for name in results))
    require(not any(_may_stay_none(function, statement, name) for name in results))
    given = operands.inputs(where, nodes)
    if list(nodes) == function.body and returns and _is_called_by_name(where, function):
        editor.insert_before(function, f"@{editor.name_for('torch.fx.wrap')}")
        return editor.safe(f"hide `{function.name}` from FX with `torch.fx.wrap` ({SAME})")

    names = _parameters(given, nodes)
    body, joined = _moved(where, nodes, given, names), ", ".join(results)
    if isinstance(statement, ast.Assign) and len(results) == 1 and isinstance(statement.targets[0], ast.Name):
        body = "return " + _moved(where, [statement.value], given, names)
    elif results:
        body += f"\nreturn {joined}"
    wanted = naming.of_statement(statement, _subject(results, given))
    call, message = _define(where, editor, wanted, given, names, body)
    whole = spanning(span(nodes[0])[0], span(nodes[-1])[1])
    editor.replace(whole, f"return {call}" if returns else f"{joined} = {call}" if results else call)
    return editor.safe(message)


def hide_body(where: Where, editor: Editor) -> Fix:
    """All of a method that calls no layer. Where many of its statements stop FX, one helper reads better than many."""
    function, owner = common.function_of(where), where.piece.parent
    nodes = function.body[ast.get_docstring(function) is not None :]
    if owner is None or not nodes or not _always_returns(nodes):
        raise NoFix
    editor.require_own_line(nodes[0])
    _require_movable(nodes)
    given = operands.inputs(where, nodes)
    names = _parameters(given, nodes)
    wanted = "_".join(["", *dict.fromkeys([snake_case(owner.name), function.name.strip("_")])])
    call, message = _define(where, editor, wanted, given, names, _moved(where, nodes, given, names, LONGEST_BODY))
    editor.replace(spanning(span(nodes[0])[0], span(nodes[-1])[1]), f"return {call}")
    return editor.safe(message)


def hide_expression(where: Where, editor: Editor) -> Fix:
    """The call, subscript or conditional expression at the place, or else the innermost that holds it."""
    if whole := _hide_outer(where.at(where.statement()), editor):
        return whole
    around = [where.node, *where.enclosing()]
    node = next((node for node in around if isinstance(node, (ast.Call, ast.Subscript, ast.IfExp, ast.stmt))), None)
    if not isinstance(node, ast.expr):
        raise NoFix
    outer = where.at(node).enclosing()
    require(not any(isinstance(holder, (*COMPREHENSIONS, ast.JoinedStr)) for holder in outer))
    require(node not in walk(common.targets_of(where.statement())))
    require(callee_name(node) not in ("range", "list", "tuple", "map", "zip", "enumerate", "reversed", "sorted"))
    require(not isinstance(outer[0], ast.withitem) and not isinstance(where.statement(), ast.With))
    require(not _counts_a_loop(where))
    _require_movable([node])
    given = operands.inputs(where, [node])
    wanted, names = naming.of_expression(node, _subject([], given)), _parameters(given, [node])
    call, message = _define(where, editor, wanted, given, names, "return " + _moved(where, [node], given, names))
    editor.replace(node, call)
    return editor.safe(message)


def _hide_outer(statement: Where, editor: Editor) -> Fix | None:
    """An `if` around it that FX cannot decide has to move as well. One helper then does for all that it holds."""
    for holder in takewhile(lambda node: not isinstance(node, ast.FunctionDef), statement.enclosing()):
        if isinstance(holder, ast.If) and _is_traced(statement, holder.test):
            return common.first_fix(statement.at(holder), editor, hide_statement)
    return None


def _is_traced(where: Where, test: ast.expr) -> bool:
    """Whether it compares or reduces a traced value. A test of identity or type has an answer, and a flag a default."""
    match test:
        case ast.BoolOp(values=parts):
            return any(_is_traced(where, part) for part in parts)
        case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
            return False
    is_comparison = isinstance(test, ast.Compare) or callee_name(test) in ("any", "all")
    values = [where.frame.vars.get(name.id) for name in common.loads([test])]
    return is_comparison and any(isinstance(v, Tensor) and v.traced and v.kind is not Kind.ARGUMENT for v in values)


def _counts_a_loop(where: Where) -> bool:
    """Whether the statement's result goes into `range`, which a Proxy would stop just the same."""
    results = {name.id for name in common.stores([where.statement()])}
    ranges = [node for node in walk(common.function_of(where).body) if callee_name(node) == "range"]
    return any(
        name.id in results or common.is_within(where.node, call) for call in ranges for name in common.loads([call])
    )


def _whole_statement(where: Where) -> ast.AST:
    statement = where.statement()
    while common.is_elif(where.at(statement)):
        statement = common.parent(where.at(statement)) or where.node
    return statement


def _always_returns(block: Sequence[ast.AST]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _always_returns(last.body) and _always_returns(last.orelse)
    return isinstance(last, (ast.Return, ast.Raise))


def _require_movable(nodes: Sequence[ast.AST]) -> None:
    in_loops = set(walk(node for node in walk(nodes) if isinstance(node, (ast.For, ast.While))))
    for node in walk(nodes):
        require(not isinstance(node, _IMMOVABLE))
        require(not isinstance(node, (ast.Break, ast.Continue)) or node in in_loops)


def _may_be_traced(value: Value | None) -> bool:
    """Whether the code that follows can go on with a Proxy in place of this result."""
    return value is not None and all(
        isinstance(one, Tensor)
        or (isinstance(one, Seq) and one.kind == "tuple")
        or (isinstance(one, Plain) and one.type in (None, int, float))
        or (isinstance(one, Const) and type(one.value) in (int, float))
        for one, _ in options(value)
    )


def _is_only_read(where: Where, name: str) -> bool:
    """A list that is then only spread, or handed to a tensor function does as well when it is a Proxy."""
    value = where.frame.vars.get(name)
    if not isinstance(value, Seq) or not all(map(_may_be_traced, value.content.values)):
        return False
    uses = [use for use in common.loads(common.function_of(where).body) if use.id == name]
    users = [common.parent(where.at(use)) for use in uses if span(use) > span(where.statement())]
    return all(isinstance(user, ast.Starred) or callee_name(user) in _READ_LISTS for user in users)


def _may_stay_none(function: ast.FunctionDef, statement: ast.AST, name: str) -> bool:
    """A result that is None at run time would be a Proxy while tracing, and so mislead later tests."""
    compared = {
        node.left.id
        for node in walk(function.body)
        if isinstance(node, ast.Compare)
        and isinstance(node.left, ast.Name)
        and isinstance(node.ops[0], (ast.Is, ast.IsNot))
    }
    defaults = common.defaults_of(function).items()
    optional = {p.arg for p, default in defaults if isinstance(default, ast.Constant) and default.value is None}
    for node in walk(function.body):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant) and node.value.value is None:
            optional |= {store.id for store in common.stores([node])}
    match statement:
        case ast.If(test=ast.Compare(left=ast.Name(id=tested), ops=[ast.Is()]), body=body) if tested == name:
            return name not in [store.id for store in common.stores(s for s in body if isinstance(s, ast.Assign))]
        case ast.If(test=ast.Compare(left=ast.Attribute(value=ast.Name(id=tested)))) if tested == name:
            return False  # The test would have raised.
        case ast.If():
            return name in compared | optional
    return False


def _is_called_by_name(where: Where, function: ast.FunctionDef) -> bool:
    """`torch.fx.wrap` reaches only the calls in its own file."""
    caller = next(where.callers(), None)
    is_plain = where.piece.kind == "def" and where.piece.parent is None and not function.decorator_list
    is_own = caller is not None and caller.path == where.path and callee_name(caller.node) == function.name
    return is_plain and is_own and where.piece.name == function.name


def _subject(results: list[str], given: list[Operand]) -> str:
    tensors = [one.code for one in given if isinstance(one.value, Tensor) and one.value.kind is Kind.TENSOR]
    tensors.sort(key=lambda code: not code.isidentifier())
    return (results or tensors or [one.code for one in given] or [""])[0].rpartition(".")[2].strip("_")


def _parameters(given: list[Operand], nodes: Sequence[ast.AST]) -> list[str]:
    """A name for each operand."""
    require(any(one.value.symbolic() for one in given))  # Otherwise FX would run the function while tracing.
    taken = {node.id for node in walk(nodes) if isinstance(node, ast.Name)}
    names = []
    for one in given:
        name = one.code.rpartition(".")[2].strip("_") or "value"
        while not one.code.isidentifier() and name in taken:
            name += "_"
        names.append(one.code if one.code.isidentifier() else name)
        taken.add(names[-1])
    return names


def _moved(
    where: Where, nodes: Sequence[ast.AST], given: list[Operand], names: list[str], most: int = MOST_LINES
) -> str:
    """The source with attributes turned into parameters, at no indentation and in units of four spaces."""
    source, start, end = where.piece.text, span(nodes[0])[0], span(nodes[-1])[1]
    code = source[start:end]
    changes = [(span(node), name) for one, name in zip(given, names) if one.code != name for node in one.nodes]
    for (first, last), name in sorted(changes, reverse=True):
        code = code[: first - start] + name + code[last - start :]
    first_line, *rest = LINE_END.split(code)
    require(len(rest) < most and not any(line.endswith("\\") for line in (first_line, *rest)))
    function = common.function_of(where)
    outer = _indent(where.piece.margin(where.at(nodes[0]).statement()))
    unit = _indent(where.piece.margin(function.body[0])) - _indent(where.piece.margin(function))
    require(unit > 0)
    lines = [" " * max((_indent(line) - outer) * 4 // unit, 0) + line.lstrip() if line.strip() else "" for line in rest]
    return "\n".join([first_line, *lines])


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def _define(
    where: Where, editor: Editor, wanted: str, given: list[Operand], names: list[str], body: str
) -> tuple[str, str]:
    """The call of the helper, and the fix's message."""
    kinds = [operands.annotation(where, one) for one in given]
    parameters = ", ".join(f"{parameter}: {kind}" if kind else parameter for parameter, kind in zip(names, kinds))
    indented = "\n".join(f"    {line}" if line else "" for line in body.split("\n"))
    details = [f"with_{one.strip('_')}" for one in reversed(names) if f"_{one.strip('_')}_" not in f"{wanted}_"]
    name = editor.add_function(wanted, f"({parameters}):\n{indented}", editor.name_for("torch.fx.wrap"), details)
    if untyped := [f"`{parameter}`" for parameter, kind in zip(names, kinds) if kind is None]:
        editor.changes(f"TorchScript would need a type for {', '.join(untyped)}")
    message = f"move it into `{name}`, which FX records as one call and does not quantize ({SAME})"
    return f"{name}({', '.join(one.code for one in given)})", message
