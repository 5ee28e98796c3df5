"""What a break costs. Dynamo resumes after it in every function on the stack, unless something there prevents that."""

import ast
from collections.abc import Iterator

from modellint.interpreter import Frame, Where
from modellint.syntax.nodes import COMPREHENSIONS
from modellint.tools.dynamo.facts import Break, Loss


class Frames:
    def __init__(self, base: Frame) -> None:
        self._base = base
        self.managers: set[ast.AST] = set()
        """The items of `with` statements whose managers are written in Python."""
        self._lost: dict[Frame, Break] = {}
        self._comprehensions: dict[Frame, list[Where]] = {}
        """Those that ran since the function last resumed, and cannot be compiled on their own."""

    def broke(self, fact: Break) -> list[Where]:
        """Fill in its cost. Returns the comprehensions that it leaves in uncompiled code."""
        fact.behind = self._lost.get(fact.where.frame)
        stranded: list[Where] = []
        in_generator = False
        for site in () if fact.behind else self._stack(fact.where):
            if site.frame in self._lost:
                break
            obstacle = "inside a generator" if in_generator else self._obstacle(site)
            if site is fact.where and not fact.reason.resumes:
                obstacle = "after this"
            in_generator = site.frame.yields is not None
            comprehensions = self._comprehensions.pop(site.frame, [])
            if obstacle and not in_generator:
                self._lost[site.frame] = fact
                fact.losses.append(Loss(site, obstacle))
                stranded += comprehensions
            else:
                stranded += [one for one in comprehensions if one.node in site.enclosing()]
        return stranded

    def comprehends(self, where: Where) -> Break | None:
        """Returns the break for which its function runs uncompiled, if there is one already."""
        self._comprehensions.setdefault(where.frame, []).append(where)
        return self._lost.get(where.frame)

    def _stack(self, where: Where) -> Iterator[Where]:
        for site in (where, *where.callers()):
            if site.frame is self._base:
                return
            yield site

    def _obstacle(self, site: Where) -> str:
        inner = site.node
        for node in site.enclosing():
            match node:
                case ast.FunctionDef() | ast.Lambda():
                    break
                case ast.For(body=body) | ast.While(body=body) if inner in body:
                    if not isinstance(body[-1], (ast.Break, ast.Return)):
                        return "inside a loop"
                case ast.Try(body=body) if inner in body:
                    return "inside a `try` block"
                case ast.With(body=body, items=items) if inner in body:
                    if any(item.context_expr in self.managers for item in items):
                        return "inside this kind of `with` block"
                case ast.GeneratorExp(generators=[first, *_]) if site.node not in ast.walk(first.iter):
                    return "inside a generator"
            inner = node
        return ""


def comprehension_of(where: Where) -> ast.AST | None:
    return next((node for node in where.enclosing() if isinstance(node, COMPREHENSIONS)), None)
