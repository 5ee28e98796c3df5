"""The calls in a file that ship a model. One that no evaluation comes to is a gap, as its model was never seen."""

import ast
from collections.abc import Iterable, Iterator
from typing import cast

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
    pieces = source.index.definitions if source and _is_likely(namespace) else []
    return [call for piece in pieces for call in _in_piece(namespace, piece)]


def _is_likely(namespace: Namespace) -> bool:
    """It only saves parsing."""
    if "may ship" not in namespace.notes:
        source = namespace.module.source
        namespace.notes["may ship"] = source is not None and any(word in source.skeleton for word in _MODULES)
    return bool(namespace.notes["may ship"])


def _in_piece(namespace: Namespace, piece: Piece) -> list[Where]:
    if piece.kind != "def" or not _is_likely(namespace):
        return []
    known = cast(dict[Piece, list[Where]], namespace.notes.setdefault("shipping calls", {}))
    if piece not in known:
        known[piece] = [Where(Frame(namespace, piece, {}), node) for node in _calls(piece)]
    return known[piece]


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
    return {key_of(one.piece) for one in places if _in_piece(one.frame.namespace, one.piece)}


def cut_off(stop: Where, reached: Iterable[Where]) -> bool:
    """Whether code that stopped here had still to come to one, in a function that was running."""
    done = {site.node for one in reached for site in (one, *one.callers())}
    return any(
        call.node not in done and call.location().end >= site.location().start
        for site in (stop, *stop.callers())
        for call in _in_piece(site.frame.namespace, site.piece)
    )
