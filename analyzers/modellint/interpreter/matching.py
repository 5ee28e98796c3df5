"""The patterns of a `match` statement."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import TYPE_CHECKING

from modellint.interpreter.assignment import bind_name
from modellint.interpreter.classes import Instance
from modellint.interpreter.containers import Seq, key_of
from modellint.interpreter.dicts import Dict
from modellint.interpreter.externals import External
from modellint.interpreter.objects import payload
from modellint.interpreter.operators import identical
from modellint.interpreter.values import FALSE, TRUE, UNKNOWN, Const, Items, Plain, Value, boolean

if TYPE_CHECKING:
    from modellint.interpreter.machine import Machine


def matches(vm: Machine, pattern: ast.pattern, subject: Value, node: ast.AST) -> Value:
    """Whether it matches. The names in the pattern are bound."""
    own = payload(subject)
    match pattern:
        case ast.MatchValue(value):
            return vm.operate("Eq", subject, vm.evaluate(value), node)
        case ast.MatchSingleton(value):
            return identical(vm, subject, Const(value), node)
        case ast.MatchAs(inner, name):
            if name:
                bind_name(vm, name, subject)
            return TRUE if inner is None else matches(vm, inner, subject, node)
        case ast.MatchOr(patterns):
            truths = []
            for each in patterns:
                truths.append(matches(vm, each, subject, node).truth(vm, node))
                if truths[-1]:
                    return TRUE
            return boolean(None if None in truths else False)
        case ast.MatchClass(kind, positional, names, patterns):
            cls = vm.evaluate(kind)
            fits = subject.is_instance(vm, [cls], node)
            if fits is FALSE or not (positional or patterns):
                return fits
            if not positional or (isinstance(cls, External) and cls.name.startswith("builtins.")):
                parts = [subject] * len(positional) + [subject.attribute(vm, one, node) or UNKNOWN for one in names]
                inner_fit = _all(vm, zip([*positional, *patterns], parts), node)
                return fits if inner_fit is TRUE else inner_fit
        case ast.MatchSequence(patterns) if isinstance(own, Seq) and own.kind != "set" and own.content.exact:
            return _sequence(vm, patterns, own.content.values, node)
        case ast.MatchMapping(keys, patterns, None) if isinstance(own, Dict) and own.exact:
            found = [own.table.get(key_of(vm.evaluate(key))) for key in keys]
            return FALSE if None in found else _all(vm, zip(patterns, filter(None, found)), node)
        case ast.MatchSequence() | ast.MatchMapping() if isinstance(own, (Const, Seq, Dict, Instance)):
            needed = External(f"collections.abc.{type(pattern).__name__.removeprefix('Match')}")
            if isinstance(own, Const) or own.is_instance(vm, [needed], node) is FALSE:
                return FALSE
    for part in ast.walk(pattern):
        if name := getattr(part, "name", None) or getattr(part, "rest", None):
            bind_name(vm, name, UNKNOWN)
    return Plain(bool)


def _sequence(vm: Machine, patterns: list[ast.pattern], values: tuple[Value, ...], node: ast.AST) -> Value:
    for at, star in enumerate(patterns):
        if isinstance(star, ast.MatchStar):
            end = len(values) - (len(patterns) - at - 1)
            if end < at:
                return FALSE
            if star.name:
                bind_name(vm, star.name, Seq(vm, "list", Items(values[at:end]), node))
            return _all(vm, zip(patterns[:at] + patterns[at + 1 :], values[:at] + values[end:]), node)
    return _all(vm, zip(patterns, values), node) if len(patterns) == len(values) else FALSE


def _all(vm: Machine, pairs: Iterable[tuple[ast.pattern, Value]], node: ast.AST) -> Value:
    truths = []
    for pattern, value in pairs:
        truths.append(matches(vm, pattern, value, node).truth(vm, node))
        if truths[-1] is False:
            return FALSE
    return boolean(None if None in truths else True)
