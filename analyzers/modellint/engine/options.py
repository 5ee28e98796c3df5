"""A constructor's options that are off by default, and under which it makes a local function."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from modellint.engine.results import Candidate
from modellint.findings import Location
from modellint.syntax import Piece
from modellint.syntax.nodes import dotted

_FUNCTIONS = (ast.Lambda, ast.FunctionDef)


class Options(NamedTuple):
    names: frozenset[str]
    places: tuple[Location, ...]
    """The branches that they decide, and the functions and methods that those name."""

    def explain(self, candidate: Candidate) -> bool:
        """Whether it is found under a condition, in one of those places."""
        finding = candidate.finding
        spots = (finding.location, *(other.location for other in finding.related))
        return bool(candidate.caveats) and any(
            spot.filename == place.filename and place.start <= spot.start <= place.end
            for spot in spots
            for place in self.places
        )


def options_of(cls: Piece) -> Options | None:
    """None for nearly every class, which then costs no second evaluation."""
    makers = {f"self.{piece.name}": piece for piece in cls.members if _may_make_function(piece)}
    piece = next(iter(cls.bindings.get("__init__", ())), None) if makers and cls.name[0] != "_" else None
    constructor = next(iter(piece.tree()), None) if piece else None
    if piece is None or not isinstance(constructor, ast.FunctionDef):
        return None
    nodes = [node for statement in constructor.body for node in ast.walk(statement)]
    functions = {name: maker.location(maker.tree()[0]) for name, maker in makers.items() if _makes_function(maker)}
    functions.pop("self.__init__", None)
    options = {name: name for name in _optional_parameters(constructor.args)}
    for node in nodes:
        match node:
            case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda()):
                functions[name] = piece.location(node)
            case ast.Assign(targets=[ast.Attribute() as target], value=ast.Name(id=name)) if name in options:
                options[dotted(target)] = name
    names: set[str] = set()
    places: list[Location] = []
    for node in nodes:
        if isinstance(node, (ast.If, ast.IfExp)) and (tested := options.keys() & _names_in(node.test)):
            named = [functions[name] for name in sorted(functions.keys() & _names_in(node))]
            if named or any(isinstance(inner, _FUNCTIONS) for inner in ast.walk(node)):
                names.update(options[name] for name in tested)
                places += [piece.location(node), *named]
    return Options(frozenset(names), tuple(places)) if names else None


def _may_make_function(method: Piece) -> bool:
    """Saves parsing it."""
    return method.kind == "def" and ("lambda" in method.text or method.text.count("def") > 1)


def _makes_function(method: Piece) -> bool:
    return any(isinstance(node, _FUNCTIONS) and node is not top for top in method.tree() for node in ast.walk(top))


def _optional_parameters(arguments: ast.arguments) -> list[str]:
    positional = arguments.args[max(len(arguments.args) - len(arguments.defaults), 0) :]
    by_keyword = [one for one, default in zip(arguments.kwonlyargs, arguments.kw_defaults) if default]
    return [parameter.arg for parameter in (*positional, *by_keyword)]


def _names_in(node: ast.AST) -> Iterator[str]:
    return (dotted(inner) for inner in ast.walk(node) if isinstance(inner, (ast.Name, ast.Attribute)))
