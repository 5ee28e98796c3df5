"""What a stretch of a function takes in and gives out, so that it can become a function of its own."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from modellint.interpreter import Const, Instance, Plain, Seq, Value, Where, options
from modellint.interpreter.values import UNKNOWN, Unknown
from modellint.interpreter.where import span
from modellint.lint import queries as common
from modellint.lint.editor import NoFix
from modellint.lint.queries import is_within, loads, require, stores, walk
from modellint.models.tensors import Kind, Tensor
from modellint.tools.tracing.fixes.integers import is_integer

_LOOPS = (ast.For, ast.While)


class Operand(NamedTuple):
    """A variable, or a chain of attributes such as `self.fc.weight`."""

    code: str
    nodes: list[ast.AST]
    value: Value


def inputs(where: Where, nodes: Sequence[ast.AST]) -> list[Operand]:
    """Raises NoFix for what FX cannot pass to a hidden function, such as a layer, and for what may be unset."""
    function = common.function_of(where)
    variables, before = common.locals_of(function), _bound_before(where.at(nodes[0]), function)
    assigned = {name.id for name in stores(nodes)}
    parents = {child: node for node in walk(nodes) for child in ast.iter_child_nodes(node)}
    found: dict[str, Operand] = {}
    for name in _exposed_loads(nodes):
        if name.id not in variables:
            require(name.id not in ("super", "locals", "eval"))
            if scope := next((scope for scope in where.frame.closure if name.id in scope), None):
                require(_is_number(scope[name.id]))  # It belongs to an enclosing function.
                found.setdefault(name.id, Operand(name.id, [], scope[name.id])).nodes.append(name)
            continue
        require(name.id in before)
        node, value = _follow(name, where.frame.vars.get(name.id, UNKNOWN), parents)
        require(node is name or name.id not in assigned)
        require(_is_passable(value) and not _is_called(node, value, parents))
        code = common.text(where, node) if node is not name else name.id
        found.setdefault(code, Operand(code, [], value)).nodes.append(node)
    for kept in sorted(set(outputs(where, nodes)) - _surely_bound(nodes) - set(found)):
        require(kept in before)  # It keeps its old value on some path.
        found[kept] = Operand(kept, [], where.frame.vars.get(kept, UNKNOWN))
    return list(found.values())


def outputs(where: Where, nodes: Sequence[ast.AST]) -> list[str]:
    """The variables that it assigns or writes into, and that may be read afterwards."""
    function = common.function_of(where)
    loops = [node for node in where.at(nodes[0]).enclosing() if isinstance(node, _LOOPS)]
    start = span(loops[-1])[0] if loops else span(nodes[-1])[1]
    later = {name.id for name in loads(function.body) if span(name)[0] >= start}
    if not loops and isinstance(nodes[-1], ast.stmt):
        later -= _overwritten(where.at(nodes[-1]))
    written = []
    for target in (part for node in walk(nodes) for whole in common.targets_of(node) for part in _parts(whole)):
        if isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
            tensor = where.frame.vars.get(target.value.id)
            require(isinstance(tensor, Tensor) and tensor.traced)  # A constant of the graph must not be changed.
            written.append(target.value.id)
        else:
            require(isinstance(target, ast.Name))
    return list(dict.fromkeys([*(name.id for name in sorted(stores(nodes), key=span) if name.id in later), *written]))


def _overwritten(where: Where) -> set[str]:
    """The names that the code after a statement reads only once it has assigned them itself."""
    following: list[ast.AST] = []
    for holder in where.enclosing():
        if not isinstance(holder, (ast.If, ast.FunctionDef)):
            return set()
        block = holder.body if any(is_within(where.node, one) for one in holder.body) else getattr(holder, "orelse", [])
        following += [node for node in block if span(node)[0] >= span(where.node)[1]]
        if isinstance(holder, ast.FunctionDef):
            break
    if any(isinstance(node, (ast.Delete, ast.FunctionDef, ast.Lambda)) for node in walk(following)):
        return set()
    return {name.id for name in stores(following)} - {name.id for name in _exposed_loads(following)}


def annotation(where: Where, operand: Operand) -> str | None:
    """What TorchScript needs to be told: nothing for a tensor. None when it is not known."""
    function = common.function_of(where)
    for parameter in common.parameters_of(function):
        if parameter.arg == operand.code and parameter.annotation:
            is_kept = all(span(name) > span(where.node) for name in stores(function.body) if name.id == operand.code)
            if is_kept:
                return None if _is_narrowed(where, operand.code) else common.text(where, parameter.annotation)
    assigned = [node for node in walk(function.body) if isinstance(node, ast.Assign) and _binds(node, operand.code)]
    match operand.value:
        case Tensor(kind=Kind.TENSOR) as tensor:
            # What a hidden function returns is taken for a tensor, so the assignments have the last word.
            if any(is_integer(where, node.value) for node in assigned):
                return "int"
            return None if assigned and tensor.is_guess else ""
        case Tensor(kind=Kind.SHAPE):
            return "list[int]"
        case _ if any(isinstance(node, ast.Pow) for node in walk(assigned)):
            return None  # In TorchScript `int ** int` is a float.
        case Const(value=bool() | int() | float() | str() as constant):
            return type(constant).__name__
        case Plain(type=type() as kind) if kind in (bool, int, float, str):
            return kind.__name__
    return "int" if is_integer(where, ast.Name(operand.code)) else None


def _is_narrowed(where: Where, name: str) -> bool:
    """Whether an earlier test may have told TorchScript more of a variable than its annotation does."""
    start = span(where.statement())[0]
    for node in walk(common.function_of(where).body):
        match node:
            case (
                ast.Compare(left=ast.Name(id=tested), ops=[ast.Is() | ast.IsNot()])
                | ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name(id=tested), _])
            ) if tested == name and span(node)[0] < start:
                return True
    return False


def is_always_set(owner: Instance, name: str) -> bool:
    """Whether the constructor sets this attribute whatever its arguments are."""
    store = owner.stores.get(name)
    if store is None:
        return False
    holder = common.parent(store.at(store.statement()))
    return isinstance(holder, ast.FunctionDef) and holder.name == "__init__"


def _binds(statement: ast.Assign, name: str) -> bool:
    return any(isinstance(target, ast.Name) and target.id == name for target in statement.targets)


def _parts(target: ast.expr) -> Iterator[ast.expr]:
    if isinstance(target, (ast.Tuple, ast.List)):
        for part in target.elts:
            yield from _parts(part)
    else:
        yield target.value if isinstance(target, ast.Starred) else target


def _follow(name: ast.Name, value: Value, parents: dict[ast.AST, ast.AST]) -> tuple[ast.AST, Value]:
    """From an object such as `self` to the plain value that is read from it."""
    node: ast.AST = name
    while isinstance(value, Instance):
        access = parents.get(node)
        if not isinstance(access, ast.Attribute):
            raise NoFix
        require(access.attr not in value.stores or is_always_set(value, access.attr) or value.notes.get("arguments"))
        node, value = access, value.attrs.get(access.attr, UNKNOWN)
    while not isinstance(value, (Tensor, Const, Seq)) and isinstance(access := parents.get(node), ast.Attribute):
        if isinstance(call := parents.get(access), ast.Call) and call.func is access:
            break
        node, value = access, UNKNOWN  # A field of a config, say.
    return node, value


def _is_number(value: Value) -> bool:
    kinds = [type(one.value) if isinstance(one, Const) else getattr(one, "type", None) for one, _ in options(value)]
    return all(kind in (bool, int, float) for kind in kinds)


def _is_passable(value: Value) -> bool:
    return all(
        all(map(_is_passable, one.content.values))
        if isinstance(one, Seq)
        else isinstance(one, (Tensor, Const, Plain, Unknown))
        for one, _ in options(value)
    )


def _is_called(node: ast.AST, value: Value, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether it may be a function, or a container that a method changes."""
    user = parents.get(node)
    if (isinstance(user, ast.Attribute) and not all(isinstance(one, (Tensor, Const)) for one, _ in options(value))) or (
        isinstance(user, ast.Subscript) and user.value is node
    ):
        node, user = user, parents.get(user)
    elif isinstance(user, (ast.For, ast.comprehension)) and user.iter is node:
        return isinstance(value, (Plain, Unknown))
    return isinstance(user, ast.Call) and user.func is node


def _exposed_loads(nodes: Sequence[ast.AST], bound: frozenset[str] = frozenset()) -> list[ast.Name]:
    """The reads that may see a value from before these statements."""
    found: list[ast.Name] = []
    for node in nodes:
        if isinstance(node, (ast.If, ast.While)):
            found += _exposed_loads([node.test], bound) + _exposed_loads(node.body, bound)
            found += _exposed_loads(node.orelse, bound)
        elif isinstance(node, ast.For):
            inside = bound | {name.id for name in common.bound_by(node.target)}
            found += _exposed_loads([node.iter], bound) + _exposed_loads(node.body, inside)
            found += _exposed_loads(node.orelse, bound)
        else:
            found += [name for name in loads([node]) if name.id not in bound]
        bound |= _surely_bound([node])
    return found


def _surely_bound(nodes: Sequence[ast.AST]) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.If):
            ways = [
                way for way in (node.body, node.orelse) if not way or not isinstance(way[-1], (ast.Raise, ast.Return))
            ]
            names |= set.intersection(*map(_surely_bound, ways)) if ways else set()
        elif isinstance(node, ast.With):
            names |= _surely_bound(node.body)
        elif isinstance(node, ast.Assign) or (isinstance(node, ast.AnnAssign) and node.value):
            names |= {name.id for target in common.targets_of(node) for name in common.bound_by(target)}
    return names


def _bound_before(where: Where, function: ast.FunctionDef) -> set[str]:
    names = {parameter.arg for parameter in common.parameters_of(function)}
    for holder in where.enclosing():
        for block in (getattr(holder, "body", None), getattr(holder, "orelse", None)):
            if isinstance(block, list) and any(is_within(where.node, statement) for statement in block):
                names |= _surely_bound([node for node in block if span(node)[1] <= span(where.node)[0]])
                if isinstance(holder, ast.For) and block is holder.body:
                    names |= {name.id for name in common.bound_by(holder.target)}
    return names
