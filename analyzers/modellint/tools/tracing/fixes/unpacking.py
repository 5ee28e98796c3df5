"""Replaces iteration over a traced value with indexing, or with unpacking into a fixed number of names."""

import ast
from collections.abc import Sequence
from itertools import groupby

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.interpreter.where import span, spanning
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, integer, operand, require, text
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import COMPREHENSIONS, callee_name, dotted
from modellint.tools.tracing.fixes.integers import is_integer

MOST_PARTS = 6
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
_TAKE_A_SHAPE = frozenset(
    "view reshape expand repeat zeros ones empty rand randn new_zeros new_ones new_empty".split()  # noqa: SIM905
)


def spell_out_mapped(where: Where, editor: Editor) -> Fix:
    """`q, k, v = map(f, parts)`: the names on the left tell how many parts there are."""
    match where.statement():
        case ast.Assign(targets=[ast.Tuple(elts=names) | ast.List(elts=names)], value=value) as statement:
            require(len(names) <= MOST_PARTS and all(isinstance(name, ast.Name) for name in names))
        case _:
            raise NoFix
    source = _iterable(where, value)
    require(common.is_within(where.node, source) or common.is_within(source, where.node))
    if _is_cheap(source):
        parts = [f"{text(where, source)}[{index}]" for index in range(len(names))]
    else:
        parts = [text(where, name) for name in names]
        outside = [name for name in common.loads([value]) if not common.is_within(name, source)]
        require(len(set(parts)) == len(parts) and not any(name.id in parts for name in outside))
        editor.insert_before(statement, f"{', '.join(parts)} = {text(where, source)}")
    editor.replace(source, f"[{', '.join(parts)}]" if isinstance(value, ast.ListComp) else _tuple(parts))
    return editor.safe(f"name the {len(parts)} items one by one ({SAME})")


def spell_out_chunks(where: Where, editor: Editor) -> Fix:
    """`list(x.chunk(2))`, or a loop or a star over it: the call tells how many parts there are."""
    statement = where.statement()
    direct = _iterated(where)
    variable = where.frame.vars.get(direct.id) if isinstance(direct, ast.Name) else None
    made = variable.where.node if isinstance(variable, Tensor) and _is_assigned_once(where, direct) else direct
    count = _count(made)
    overtakes = made is direct and _follows_a_call(direct, statement)
    if made is direct:
        _require_hoistable(where.at(direct), statement)
        scope = where.piece.text_of(common.function_of(where))
        parts = [editor.fresh(name, scope, set(editor.source.bindings)) for name in _ORDINALS[:count]]
        editor.insert_before(statement, f"{', '.join(parts)} = {text(where, direct)}")
    else:
        parts = [f"{text(where, direct)}[{index}]" for index in range(count)]
    holder = common.parent(where.at(direct))
    if holder is not None and isinstance(holder, ast.Starred):
        editor.replace(holder, ", ".join(parts))
    else:
        is_listed = holder is not None and common.is_builtin(where, holder, "list")
        editor.replace(holder if holder and is_listed else direct, f"[{', '.join(parts)}]")
    risks = [f"it raises on a tensor too small for {count} chunks"] if callee_name(made) == "chunk" else []
    risks += ["they are computed earlier, which can reorder random draws"] if overtakes else []
    message = f"name the {count} parts ({'; '.join([SAME, *risks])})"
    return editor.unsafe(message) if risks else editor.safe(message)


def pass_shape_whole(where: Where, editor: Editor) -> Fix:
    """`x.view(*shape)`."""
    star = _star(where)
    call = common.parent(where.at(star))
    require(isinstance(call, ast.Call) and call.args == [star] and callee_name(call) in _TAKE_A_SHAPE)
    editor.replace(star, text(where, star.value))
    return editor.safe(f"pass the shape whole ({SAME})")


def join_shapes(where: Where, editor: Editor) -> Fix:
    """`(*shape, -1)` and `x.view(*shape, -1)`: FX records the sum of a shape and a tuple."""
    holder = common.parent(where.at(_star(where)))
    if isinstance(holder, ast.Call):
        require(callee_name(holder) in _TAKE_A_SHAPE and holder.args[1:])
        items = holder.args
    elif isinstance(holder, ast.Tuple) and not isinstance(common.parent(where.at(holder)), ast.Subscript):
        items = holder.elts
        require(all(isinstance(item, ast.Starred) or is_integer(where, item) for item in items))
        require(all(isinstance(target, ast.Name) for target in common.targets_of(where.statement())))
    else:
        raise NoFix
    parts = []
    for is_starred, run in groupby(items, lambda item: isinstance(item, ast.Starred)):
        group = list(run)
        shapes = [item.value for item in group if isinstance(item, ast.Starred)]
        require(all(_is_surely_shape(where, shape) for shape in shapes))  # A list could not be added.
        parts += [text(where, one) for one in shapes] if is_starred else [_tuple([text(where, one) for one in group])]
    if isinstance(holder, ast.Tuple):
        require(isinstance(common.parent(where.at(holder)), (ast.Assign, ast.Return, ast.Call, ast.keyword)))
    whole = holder if isinstance(holder, ast.Tuple) else spanning(span(items[0])[0], span(items[-1])[1])
    editor.replace(whole, " + ".join(parts))
    return editor.safe(f"add the other sizes to the shape as a tuple ({SAME}; FX quantization fails on such a sum)")


def _is_surely_shape(where: Where, node: ast.expr) -> bool:
    """A shape, or a variable that its function gives nothing else."""
    if not isinstance(node, ast.Name):
        return common.is_shape(node)
    function = common.function_of(where)
    given = [
        one.value
        for one in common.walk(function.body)
        if isinstance(one, ast.Assign) and [dotted(target) for target in one.targets] == [node.id]
    ]
    is_all = len(given) == [store.id for store in common.stores(function.body)].count(node.id)
    is_parameter = node.id in [parameter.arg for parameter in common.parameters_of(function)]
    return bool(given) and is_all and not is_parameter and all(map(common.is_shape, given))


def index_shape(where: Where, editor: Editor) -> Fix:
    """`*x.shape[:2]` or `*x.shape[-2:]`, where the slice tells the length."""
    star = _star(where)
    match star.value:
        case ast.Subscript(value=shape, slice=ast.Slice(lower=lower, upper=upper, step=None)) if _is_cheap(shape):
            first, last = (0 if bound is None else integer(bound) for bound in (lower, upper))
        case _:
            raise NoFix
    if first is None or last is None or not 0 < last - first <= MOST_PARTS or first < 0 < last:
        raise NoFix
    editor.replace(star, ", ".join(f"{text(where, shape)}[{index}]" for index in range(first, last)))
    return editor.safe(f"index the shape ({SAME})")


def regroup_assignment(where: Where, editor: Editor) -> Fix:
    """`b, n, _, h = *x.shape, heads` and `*_, h, w = x.shape`."""
    match where.statement():
        case ast.Assign(targets=[ast.Tuple(elts=names) | ast.List(elts=names)], value=value) as statement:
            pass
        case _:
            raise NoFix
    values = value.elts if isinstance(value, ast.Tuple) else [ast.Starred(value)]
    stars = [(index, item.value) for index, item in enumerate(values) if isinstance(item, ast.Starred)]
    require(len(stars) == 1 and len(names) >= len(values))
    (index, source), after = stars[0], len(values) - stars[0][0] - 1
    require(where.node in (source, values[index], statement) or common.is_within(where.node, statement.targets[0]))
    own = names[index : len(names) - after]
    others = [*names[:index], *names[len(names) - after :]]
    require(not any(isinstance(name, ast.Starred) for name in others))
    plain = [
        (text(where, name), text(where, item)) for name, item in zip(others, [*values[:index], *values[index + 1 :]])
    ]
    pairs = [*plain[:index], *_slices(where, own, source), *plain[index:]]
    require(pairs)
    left = [f"({name})" if "," in name and len(pairs) > 1 else name for name, _ in pairs]
    editor.replace(statement, f"{', '.join(left)} = {', '.join(item for _, item in pairs)}")
    return editor.safe(f"unpack it into a fixed number of names ({SAME})")


def _slices(where: Where, names: Sequence[ast.expr], source: ast.expr) -> list[tuple[str, str]]:
    """Assignments without a star that give these names what unpacking the source would."""
    code = operand(where, source)
    star = next((name for name in names if isinstance(name, ast.Starred)), None)
    if star is None:
        joined = ", ".join(text(where, name) for name in names)
        return [(joined, code) if len(names) > 1 else (joined, f"{code}[0]")]
    position = names.index(star)
    head, tail = ([text(where, name) for name in part] for part in (names[:position], names[position + 1 :]))
    rest = text(where, star.value)
    pairs = [(", ".join(head), f"{code}[:{len(head)}]" if head[1:] else f"{code}[0]")] if head else []
    if uses := [name for name in common.loads(common.function_of(where).body) if name.id == rest]:
        # It was a list, and becomes a tuple.
        require(all(isinstance(common.parent(where.at(use)), ast.Starred) for use in uses))
        pairs.append((rest, f"{code}[{len(head) or ''}:{-len(tail) or ''}]"))
    if tail:
        pairs.append((", ".join(tail), f"{code}[-{len(tail)}:]" if tail[1:] else f"{code}[-1]"))
    require(len(pairs) == 1 or _is_cheap(source))
    return pairs


def _tuple(parts: list[str]) -> str:
    return f"({', '.join(parts)}{',' * (len(parts) == 1)})"


def _star(where: Where) -> ast.Starred:
    star = where.node if isinstance(where.node, ast.Starred) else common.parent(where)
    if not isinstance(star, ast.Starred):
        raise NoFix
    return star


def _iterable(where: Where, node: ast.AST) -> ast.expr:
    """What a `map` or a plain comprehension goes through."""
    match node:
        case ast.Call(args=[_, source]) if common.is_builtin(where, node, "map"):
            return source
        case ast.Call(args=[inner]) if common.is_builtin(where, node, "list", "tuple"):
            return _iterable(where, inner)
        case ast.GeneratorExp(generators=[loop]) | ast.ListComp(generators=[loop]) if not loop.ifs:
            return loop.iter
    raise NoFix


def _iterated(where: Where) -> ast.expr:
    """The traced expression, where the place may be the star or the builtin around it."""
    node = where.node
    if isinstance(node, ast.Starred):
        return node.value
    if isinstance(node, ast.Call) and common.is_builtin(where, node, "list", "tuple", "sum", "enumerate", "map"):
        require(len(node.args) == 1 + (callee_name(node) == "map"))
        return node.args[-1]
    if not isinstance(node, ast.expr):
        raise NoFix
    return node


def _count(call: ast.AST) -> int:
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
        raise NoFix
    arguments = call.args[1:] if getattr(call.func.value, "id", "") == "torch" else call.args
    count = None
    match call.func.attr, arguments:
        case "chunk" | "tensor_split", [number, *_]:
            count = integer(number)
        case "split", [ast.List(elts=sizes) | ast.Tuple(elts=sizes), *_]:
            count = None if any(isinstance(size, ast.Starred) for size in sizes) else len(sizes)
    if count is None or not 1 < count <= MOST_PARTS:
        raise NoFix
    return count


def _is_assigned_once(where: Where, name: ast.expr) -> bool:
    function = common.function_of(where)
    return [store.id for store in common.stores(function.body)].count(text(where, name)) == 1


def _is_cheap(node: ast.AST) -> bool:
    """Whether it can be written several times."""
    match node:
        case ast.Attribute(value=inner) | ast.Call(func=ast.Attribute(value=inner, attr="size"), args=[]):
            return _is_cheap(inner)
        case ast.Subscript(value=inner, slice=key):
            return _is_cheap(inner) and not any(isinstance(part, ast.Call) for part in ast.walk(key))
    return isinstance(node, ast.Name)


def _require_hoistable(where: Where, statement: ast.AST) -> None:
    """It must run exactly once, to be computed in a statement of its own, above."""
    require(isinstance(statement, (ast.Assign, ast.AugAssign, ast.Return, ast.Expr, ast.For)))
    for holder in where.enclosing():
        require(not isinstance(holder, (ast.Lambda, ast.IfExp, ast.BoolOp)))
        if isinstance(holder, COMPREHENSIONS):
            require(common.is_within(where.node, holder.generators[0].iter))


def _follows_a_call(node: ast.AST, statement: ast.AST) -> bool:
    deferred = set(common.walk(part for part in ast.walk(statement) if isinstance(part, COMPREHENSIONS)))
    calls = [part for part in ast.walk(statement) if isinstance(part, ast.Call) and part not in deferred]
    return any(span(call)[1] <= span(node)[0] and callee_name(call) != "size" for call in calls)
