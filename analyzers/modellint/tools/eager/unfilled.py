"""Parameters that are allocated and never given values. Any doubt about that ends the search."""

import ast
from collections.abc import Iterable, Iterator

from modellint.interpreter import Class, Function, Instance, Machine, Unfollowed, Where
from modellint.lint.references import mentions
from modellint.models.initialisers import Initialisers
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import callee_name, dotted, walk
from modellint.tools.eager.facts import Unfilled

_ALLOCATORS = ("torch.Tensor", "torch.FloatTensor", "torch.empty")
_FILL_ANY = frozenset({"apply", "named_parameters", "state_dict", "_parameters", "load_state_dict", "from_pretrained"})


def unfilled(vm: Machine, layer: Instance, entered: Iterable[Function], called: Where) -> Iterator[Unfilled]:
    """Those that the layer's `forward` has just read. `entered` has every function that has run."""
    stores = {name: store for name, store in layer.stores.items() if _is_allocation(store, layer.attrs.get(name))}
    forward = layer.lookup(vm, "forward") if stores else None
    if not (isinstance(layer.cls, Class) and isinstance(forward, Function)):
        return
    if Initialisers in vm.heap.notes or any(isinstance(fact, Unfollowed) for fact in vm.facts):
        return
    if mentions(called, "load", "load_state_dict", "load_checkpoint", "load_from_checkpoint"):
        return
    script = [piece.tree() for piece in called.piece.source.pieces if not piece.name]
    others: list[Iterable[ast.AST]] = [*script, *([one.node] for one in entered if one is not forward)]
    for name, store in stores.items():
        if read := _plain_read(forward, name):
            nodes = (node for part in others for node in walk(part))
            if not any(_may_fill(node, name, store.node) for node in nodes):
                yield Unfilled(store, "eager", name, read)


def _is_allocation(store: Where, value: object) -> bool:
    """`torch.Tensor` allocates only when it is given sizes, and else copies."""
    match store.node:
        case ast.Assign(targets=[_], value=ast.Call(args=[ast.Call(args=sizes) as made, *_]) as outer) if sizes:
            is_parameter = callee_name(outer) == "Parameter" and dotted(made.func) in _ALLOCATORS
            if not (is_parameter and isinstance(value, Tensor)):
                return False
            meta = value.meta
            is_sized = len(sizes) > 1 or dotted(made.func) == "torch.empty" or meta.ranked
            return is_sized and not isinstance(sizes[0], (ast.List, ast.ListComp)) and 0 not in meta.sizes
    return False


def _plain_read(forward: Function, name: str) -> Where | None:
    """A use in `forward`, unless it has one that may write, or that needs no values."""
    reads = [forward.where.at(node) for node in walk([forward.node]) if dotted(node) == f"self.{name}"]
    for read in reads:
        outer = read.enclosing()[0]
        member = outer.attr if isinstance(outer, ast.Attribute) else callee_name(outer)
        if member in ("data", "shape", "size", "device", "dtype", "to") or member.endswith(("_", "_like", "_as")):
            return None
        if isinstance(read.statement(), ast.Expr) or any(isinstance(one, ast.If) for one in read.enclosing()):
            return None
    return next(iter(reads), None)


def _may_fill(node: ast.AST, name: str, store: ast.AST) -> bool:
    match node:
        case ast.Attribute(attr=attr):
            return attr in _FILL_ANY or (attr == name and node not in getattr(store, "targets", ()))
        case ast.Constant(value=str(text)):
            return text == name
        case ast.For(iter=source) | ast.comprehension(iter=source) | ast.Assign(value=source):
            is_optimiser = isinstance(node, ast.Assign) and callee_name(source)[:1].isupper()
            return not is_optimiser and any(callee_name(part) == "parameters" for part in walk([source]))
    return False
