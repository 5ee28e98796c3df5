"""Regular expressions on known text. Model builders use them to decode strings such as `ir_r2_k3_s2`."""

import ast
import re

from modellint.interpreter import NONE, Bound, Call, Const, External, Instance, Machine, Plain, Value, constant
from modellint.interpreter.described import HANDLERS, Handler, describe_class, handles
from modellint.interpreter.objects import Opaque, from_python
from modellint.interpreter.python.documents import Contents
from modellint.interpreter.python.scalars import folded

MATCH = "re.Match"
_SEARCHES = ("split", "findall", "match", "search", "fullmatch")
_REPEAT = re.compile(r"[*+{]")
_REPEATED_GROUP = re.compile(r"\)[*+{]")
describe_class(MATCH)


def _is_cheap(pattern: object, text: object) -> bool:
    """The pattern comes from the checked code, so it runs only where backtracking cannot blow up."""
    if not isinstance(pattern, str) or not isinstance(text, str) or len(pattern) > 100:
        return False
    ways = (len(text) + 1) ** len(_REPEAT.findall(pattern)) * 2 ** (pattern.count("?") + pattern.count("|"))
    return ways < 10**7 and not _REPEATED_GROUP.search(pattern)


def _function(name: str) -> Handler:
    def run(vm: Machine, call: Call) -> Value:
        pattern, text = constant(call.get(0)), constant(call.get(1))
        if len(call.args) != 2 or call.kwargs or not _is_cheap(pattern, text):
            return Plain()
        try:
            result = getattr(re, name)(pattern, text)
        except (re.error, OverflowError):
            return Plain()
        if not isinstance(result, re.Match):
            return NONE if result is None else from_python(vm, result)
        match = Instance(vm, External(MATCH), call.node)
        match.notes["match"] = result
        return match

    return run


@handles("re.sub")
def _substitute(vm: Machine, call: Call) -> Value:
    if isinstance(contents := call.get(2, "string"), Contents) and constant(call.get(1, "repl")) == "":
        return contents
    pattern, replacement, text = (constant(call.get(position)) for position in range(3))
    try:
        if len(call.values()) == 3 and isinstance(replacement, str) and _is_cheap(pattern, text):
            return Const(re.sub(pattern, replacement, text)) if len(text) * len(replacement) < 4096 else Plain(str)
    except (re.error, OverflowError, IndexError):
        pass
    return Plain(str)


class _Compiled(Opaque):
    """A pattern without flags. Its methods are the module's functions."""

    __slots__ = ()

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        if name == "pattern":
            return self.made_by.args[0]
        if name in (*_SEARCHES, "sub"):
            return Bound(External(f"re.{name}"), self.made_by.args[0])
        return super().attribute(vm, name, node)


@handles("re.compile")
def _compile(vm: Machine, call: Call) -> Value:
    is_known = len(call.values()) == 1 and isinstance(constant(call.get(0)), str)
    return (_Compiled if is_known else Opaque)("re.compile", call, vm.where(call.node))


def _method(name: str) -> Handler:
    def run(vm: Machine, call: Call) -> Value:
        match = call.arg(0)
        if not isinstance(match, Instance) or "match" not in match.notes:
            return Plain()
        return folded(vm, getattr(match.notes["match"], name), call.with_args(call.args[1:]), None)

    return run


HANDLERS.update({f"re.{name}": _function(name) for name in _SEARCHES})
HANDLERS.update({f"{MATCH}.{name}": _method(name) for name in ("group", "groups", "__getitem__")})
