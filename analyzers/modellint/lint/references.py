"""Where a file refers to a name. The answers come from trees, so a comment or a string is never one."""

import ast
from collections.abc import Iterable, Iterator

from modellint.interpreter import Class, Frame, Instance, Where
from modellint.lint.queries import targets_of
from modellint.syntax import Piece
from modellint.syntax.nodes import occurrences


def references(where: Where, name: str, within: Iterable[Piece] | None = None) -> list[Where]:
    """Each variable `x`, chain `self.x` or attribute `.x` of anything, in these pieces or else in the place's file."""
    return [
        Where(Frame(where.frame.namespace, piece, {}), node)
        for piece in _parts(where.piece.source.pieces if within is None else within, name.rpartition(".")[2])
        for node in occurrences(piece.tree(), name)
    ]


def _parts(pieces: Iterable[Piece], word: str) -> Iterator[Piece]:
    """Only a piece whose text holds the word is worth parsing."""
    for piece in pieces:
        if word in piece.text:
            yield piece
            yield from _parts(piece.members, word)


def is_assigned(use: Where) -> bool:
    target = use.node
    for holder in use.enclosing():
        if not isinstance(holder, (ast.Tuple, ast.List, ast.Starred)):
            return target in targets_of(holder)
        target = holder
    return False


def assignments(where: Where, name: str, within: Iterable[Piece] | None = None) -> list[Where]:
    return [use for use in references(where, name, within) if is_assigned(use)]


def mentions(where: Where, *names: str) -> bool:
    """Whether the file has a variable or an attribute of one of these names."""
    index = where.piece.source.index
    return any(index.users(name) or index.users(f".{name}") for name in names)


def classes_of(owner: Instance) -> list[Piece]:
    """The source of an object's class and of its bases."""
    bases = owner.cls.mro if isinstance(owner.cls, Class) else ()
    return [base.piece or base.where.piece for base in bases if isinstance(base, Class)]
