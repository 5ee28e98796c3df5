"""Turn a loop that indexes module containers into one over the modules themselves."""

import ast
from typing import NamedTuple

from modellint.findings import Fix
from modellint.interpreter import Instance, constant
from modellint.interpreter.where import span, spanning
from modellint.lint.attributes import SAME, self_attribute
from modellint.lint.editor import Editor, NoFix
from modellint.models.layers import is_layer
from modellint.tools.torchscript.compiler.heap import entries, layer_name
from modellint.tools.torchscript.facts import Rejected


class Loop(NamedTuple):
    counter: str
    steps: int
    measured: str
    """The container whose length is the count, if the loop says so."""
    walked: dict[str, str]
    """The variable for each container that it walks already."""


def loop_over_modules(fact: Rejected, editor: Editor) -> Fix | None:
    node = next((outer for outer in fact.where.enclosing() if isinstance(outer, ast.For)), None)
    if node is None or fact.owner is None or node.orelse:
        return None
    owner, loop = fact.owner, _read_loop(node, fact.owner)
    inside = [part for statement in node.body for part in ast.walk(statement)]
    if any(isinstance(part, (ast.Break, ast.Continue)) or _rebinds(part, loop.counter) for part in inside):
        return None
    lookups = [part for part in inside if isinstance(part, ast.Subscript) and _picks_in_turn(part, owner, loop)]
    if fact.where.node not in lookups:
        return None
    walked = dict(loop.walked)
    for lookup in lookups:
        name = self_attribute(lookup.value)
        if name not in walked:
            wanted = name.strip("_").removesuffix("_list").removesuffix("s")
            walked[name] = editor.fresh(wanted if wanted != name else "layer", within=fact.where.piece.text)
        editor.replace(lookup, walked[name])
    sources = [f"self.{name}{'.values()' * (layer_name(_container(owner, name)) == 'ModuleDict')}" for name in walked]
    target, source = ", ".join(walked.values()), sources[0] if len(sources) == 1 else f"zip({', '.join(sources)})"
    replaced = {part for lookup in lookups for part in ast.walk(lookup)} | set(ast.walk(node.target))
    later = [
        part for part in ast.walk(fact.where.piece.tree()[0]) if isinstance(part, ast.Name) and part not in replaced
    ]
    if any(part.id == loop.counter and span(part)[0] > span(node)[0] for part in later):
        target, source = f"{loop.counter}, {target if len(walked) == 1 else f'({target})'}", f"enumerate({source})"
    editor.replace(spanning(span(node.target)[0], span(node.iter)[1]), f"{target} in {source}")
    if list(walked) == [loop.measured]:
        return editor.safe(f"loop over `{source}` {SAME}")
    return editor.unsafe(
        f"loop over `{source}` (the same outputs as long as each container has one module for each step)"
    )


def index_nested_list(fact: Rejected, editor: Editor) -> Fix | None:
    """`for attn, ff in self.layers` takes each pair apart by literal indices."""
    target, loop = fact.where.node, fact.where.enclosing()[0]
    if not isinstance(loop, ast.For) or loop.target is not target or not isinstance(target, ast.Tuple):
        return None
    if not all(isinstance(part, ast.Name) for part in target.elts):
        return None
    name = editor.fresh("layer", within=fact.where.piece.text)
    editor.replace(target, name)
    editor.insert_before(
        loop.body[0], "\n".join(f"{editor.text(part)} = {name}[{i}]" for i, part in enumerate(target.elts))
    )
    return editor.safe(f"index each inner list with literals {SAME}")


def _container(owner: Instance, name: str) -> Instance:
    value = owner.attrs.get(name)
    if not is_layer(value) or not entries(value).exact:
        raise NoFix
    return value


def _read_loop(node: ast.For, owner: Instance) -> Loop:
    match node.target, node.iter:
        case ast.Name(id=counter), ast.Call(
            func=ast.Name(id="range"), args=[ast.Call(func=ast.Name(id="len"), args=[held])]
        ):
            name = self_attribute(held)
            return Loop(counter, len(entries(_container(owner, name)).table), name, {})
        case ast.Name(id=counter), ast.Call(func=ast.Name(id="range"), args=[limit]):
            count = limit.value if isinstance(limit, ast.Constant) else constant(owner.attrs.get(self_attribute(limit)))
            if isinstance(count, int):
                return Loop(counter, count, "", {})
        case ast.Tuple(elts=[ast.Name(id=counter), ast.Name(id=item)]), ast.Call(
            func=ast.Name(id="enumerate"), args=[held], keywords=[]
        ):
            container = _container(owner, name := self_attribute(held))
            if layer_name(container) != "ModuleDict":
                return Loop(counter, len(entries(container).table), name, {name: item})
    raise NoFix


def _rebinds(node: ast.AST, name: str) -> bool:
    targets = [*getattr(node, "targets", ()), *filter(None, [getattr(node, "target", None)])]
    parts = [part for target in targets for part in getattr(target, "elts", [target])]
    return any(isinstance(part, ast.Name) and part.id == name for part in parts)


def _picks_in_turn(lookup: ast.Subscript, owner: Instance, loop: Loop) -> bool:
    """Whether step n of the loop picks member n of the container, and none is left over."""
    container = owner.attrs.get(self_attribute(lookup.value))
    if not is_layer(container) or not (held := entries(container)).exact or len(held.table) != loop.steps:
        return False
    if layer_name(container) != "ModuleDict":
        return isinstance(lookup.slice, ast.Name) and lookup.slice.id == loop.counter
    return [_key(lookup.slice, loop.counter, step) for step in range(loop.steps)] == list(held.table)


def _key(node: ast.AST, counter: str, step: int) -> str | None:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case (
            ast.FormattedValue(value=ast.Name(id=name), format_spec=None)
            | ast.Call(func=ast.Name(id="str"), args=[ast.Name(id=name)])
        ):
            return str(step) if name == counter else None
        case ast.JoinedStr() | ast.BinOp(op=ast.Add()):
            parts = [_key(part, counter, step) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
            return None if None in parts else "".join(filter(None, parts))
    return None
