"""Numbers and text: conversions, `math`, string methods and paths."""

import ast
import math
import posixpath
from collections.abc import Callable
from typing import Any

from modellint.interpreter import (
    FALSE,
    Call,
    Const,
    External,
    Instance,
    Machine,
    OneOf,
    Plain,
    Raised,
    Value,
    boolean,
    join,
)
from modellint.interpreter.described import HANDLERS, VALUES, Handler, handles
from modellint.interpreter.objects import from_python, to_python
from modellint.interpreter.operators import LONGEST_TEXT, WIDE_FORMAT

_TEXT_METHODS = {
    str: "lower upper strip lstrip rstrip replace title capitalize removeprefix removesuffix join format casefold",
    bool: "startswith endswith isdigit isalpha isnumeric islower isupper",
    list: "split rsplit splitlines partition rpartition",
    int: "find rfind index count",
}

VALUES.update({f"math.{name}": lambda name=name: Const(getattr(math, name)) for name in ("pi", "e", "inf", "nan")})
VALUES["typing.TYPE_CHECKING"] = lambda: Const(True)  # Lazy packages spell their imports out only for type checkers.
VALUES.update(dict.fromkeys(("sys.version_info", "sys.argv", "sys.platform", "sys.modules"), Plain))


class _Environment(Plain):
    """A variable that the code only asks after is taken to be unset."""

    __slots__ = ()

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        return FALSE

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return External("os.getenv") if name == "get" else Plain()


VALUES["os.environ"] = _Environment


@handles("os.getenv")
def _environment_variable(vm: Machine, call: Call) -> Value:
    """A default counts as any other does. Without one the value is open."""
    return call.get(1, "default") or Plain()


def folded(vm: Machine, function: Callable[..., Any], call: Call, otherwise: type | None) -> Value:
    """Really call a harmless function when its arguments are all known."""
    if call.args and isinstance(first := call.args[0], OneOf):
        return join(
            [folded(vm, function, call.with_args([one, *call.args[1:]]), otherwise) for one, _ in first.options]
        )
    if call.rest or call.more:
        return Plain(otherwise)
    try:
        args, keywords = list(map(to_python, call.args)), {name: to_python(v) for name, v in call.kwargs.items()}
    except ValueError:
        return Plain(otherwise)
    try:
        result = function(*args, **keywords)
    except (ValueError, TypeError, ArithmeticError, LookupError, AttributeError) as error:
        if vm.guarded:
            raise Raised(type(error).__name__, vm.where(call.node)) from None
        return Plain(otherwise)
    return Plain(str) if isinstance(result, str) and len(result) > LONGEST_TEXT else from_python(vm, result)


handles("builtins.bool")(lambda vm, call: boolean(bool(call.args) and call.args[0].truth(vm, call.node)))
handles("builtins.pow")(lambda vm, call: vm.operate("Pow", call.arg(0), call.arg(1), call.node))


@handles("builtins.str", "os.fspath", "os.path.abspath", "os.path.expanduser")
def _str(vm: Machine, call: Call) -> Value:
    value = call.arg(0)
    if isinstance(value, Const):
        return Const(str(value.value))
    return value if isinstance(value, Plain) and value.type in (str, None) else vm.built_from("text", [value])


@handles("os.path.join", "pathlib.Path", "pathlib.PurePath")
def _path(vm: Machine, call: Call) -> Value:
    if len(call.args) == 1 and not isinstance(call.args[0], Instance):
        return call.args[0]
    known = folded(vm, posixpath.join, call, str)
    return known if isinstance(known, Const) else vm.built_from("path", call.args)


def _text_method(name: str, result: type) -> Handler:
    def method(vm: Machine, call: Call) -> Value:
        text = call.arg(0)
        if name == "format" and isinstance(text, Const) and (WIDE_FORMAT.search(text.value) or ":{" in text.value):
            return Plain(str)
        return folded(vm, getattr(str, name), call, result)

    return method


HANDLERS.update(
    {f"builtins.str.{n}": _text_method(n, kind) for kind, all_ in _TEXT_METHODS.items() for n in all_.split()}
)
