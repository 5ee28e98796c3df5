"""The calls in a file that ship a model. One that no evaluation comes to is a gap, as its model was never seen."""

import ast
from collections.abc import Iterable, Iterator

from modellint.interpreter import Frame, Function, Namespace, Where
from modellint.interpreter.conventions import Convention
from modellint.syntax import Piece
from modellint.syntax.nodes import dotted, walk
from modellint.tools import TOOLS

_NAMES = frozenset(name for tool in TOOLS.values() for name in tool.calls)
_LAST = frozenset(name.rpartition(".")[2] for name in _NAMES)
_MODULES = frozenset(name.split(".")[-2] for name in _NAMES) - {"torch"} | {"compile"}


def in_file(namespace: Namespace) -> list[Where]:
    """Those in functions and methods. A script's own statements all run."""
    source = namespace.module.source
    if "shipping calls" not in namespace.notes:
        is_likely = source is not None and any(word in source.skeleton for word in _MODULES)  # It only saves parsing.
        pieces = [piece for piece in source.index.definitions if piece.kind == "def"] if source and is_likely else []
        namespace.notes["shipping calls"] = [
            Where(Frame(namespace, piece, {}), node) for piece in pieces for node in _calls(piece)
        ]
    return namespace.notes["shipping calls"]  # type: ignore[return-value]


def _calls(piece: Piece) -> Iterator[ast.Call]:
    if not any(name in piece.skeleton for name in _LAST):
        return
    body = [statement for node in piece.tree() for statement in getattr(node, "body", ())]
    for node in walk(body):
        if isinstance(node, ast.Call) and piece.source.index.origin(dotted(node.func)) in _NAMES:
            yield node


def by_name(frames: Iterable[Frame]) -> Iterator[Where]:
    """The calls of methods such as `export`, in the code of these frames."""
    for frame in {frame.piece: frame for frame in frames}.values():
        if any(map(Convention.SHIPS.fits, frame.piece.references.callees)):
            for node in walk(frame.piece.tree()):
                match node:
                    case ast.Call(ast.Attribute(attr=name)) if Convention.SHIPS.fits(name):
                        yield Where(frame, node)


def key_of(piece: Piece) -> str:
    return f"{piece.source.path}:{piece.parent.name if piece.parent else ''}.{piece.name}"


def methods_among(functions: Iterable[Function]) -> set[str]:
    """The keys of those that have such a call."""
    places = (function.where for function in functions if function.owner is not None)
    return {key_of(one.piece) for one in places if any(c.piece is one.piece for c in in_file(one.frame.namespace))}


def cut_off(stop: Where, reached: Iterable[Where]) -> bool:
    """Whether code that stopped here had still to come to one, in a function that was running."""
    done = {site.node for one in reached for site in (one, *one.callers())}
    return any(
        call.piece is site.piece and call.node not in done and call.location().end >= site.location().start
        for site in (stop, *stop.callers())
        for call in in_file(site.frame.namespace)
    )
