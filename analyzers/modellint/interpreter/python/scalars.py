"""Numbers and text: conversions, `math`, and string methods."""

import ast
import math
from collections.abc import Callable
from typing import Any

from modellint.interpreter import (
    FALSE,
    TRUE,
    Call,
    Const,
    External,
    Items,
    Iterator,
    Machine,
    OneOf,
    Plain,
    Raised,
    Seq,
    Value,
    boolean,
    constant,
    join_options,
)
from modellint.interpreter.described import HANDLERS, VALUES, Handler, handles
from modellint.interpreter.objects import from_python, to_python
from modellint.interpreter.operators import LONGEST_TEXT, WIDE_FORMAT
from modellint.interpreter.provenance import derived

_TEXT_METHODS = {
    str: "lower upper strip lstrip rstrip replace title capitalize removeprefix removesuffix join format casefold",
    bool: "startswith endswith isdigit isalpha isnumeric islower isupper",
    list: "split rsplit splitlines partition rpartition",
    int: "find rfind index rindex count",
}

VALUES.update({f"math.{name}": lambda name=name: Const(getattr(math, name)) for name in ("pi", "e", "inf", "nan")})
VALUES["typing.TYPE_CHECKING"] = lambda: Const(True)  # Lazy packages spell their imports out only for type checkers.
VALUES.update(dict.fromkeys(("sys.version_info", "sys.argv", "sys.platform"), Plain))


class _Environment(Plain):
    """A variable that the code only asks after is taken to be unset."""

    __slots__ = ()

    def contains(self, vm: Machine, member: Value, node: ast.AST) -> Value:
        return FALSE if environment_variable(vm, constant(member)) is None else TRUE

    def set_item(self, vm: Machine, key: Value, value: Value, node: ast.AST) -> None:
        if isinstance(key, Const):
            vm.heap.write(vm.heap.origin, vm.heap.notes, ("os.environ", key.value), value)

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return environment_variable(vm, constant(key)) or super().item(vm, key, node)

    def attribute(self, vm: Machine, name: str, node: ast.AST) -> Value | None:
        return External("os.getenv") if name == "get" else Plain()


def environment_variable(vm: Machine, name: object) -> Value | None:
    """What the code itself has set it to."""
    found: Value | None = vm.heap.notes.get(("os.environ", name))
    return found


VALUES["os.environ"] = _Environment


@handles("os.getenv")
def _environment_variable(vm: Machine, call: Call) -> Value:
    """A default counts as any other does. Without one the value is open."""
    return environment_variable(vm, constant(call.get(0))) or call.get(1, "default") or Plain()


def folded(vm: Machine, function: Callable[..., Any], call: Call, otherwise: type | None) -> Value:
    """Really call a harmless function when its arguments are all known."""
    if call.args and isinstance(first := call.args[0], OneOf):
        ways = [(call.with_args([one, *call.args[1:]]), held) for one, held in first.feasible(vm)]
        return join_options([(folded(vm, function, way, otherwise), held) for way, held in ways])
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
    if isinstance(result, str) and len(result) > LONGEST_TEXT:
        return Plain(str)
    value, source = from_python(vm, result), call.arg(0)
    if isinstance(value, Seq) and type(source) is not Const:
        value.content = Items(tuple(derived(source, item) for item in value.content.values), value.content.exact)
    return derived(source, value)


handles("builtins.bool")(lambda vm, call: boolean(bool(call.args) and call.args[0].truth(vm, call.node)))
handles("builtins.pow")(lambda vm, call: vm.operate("Pow", call.arg(0), call.arg(1), call.node))


@handles("builtins.str", "os.fspath", "os.path.expanduser")
def _str(vm: Machine, call: Call) -> Value:
    value = call.arg(0)
    if isinstance(value, OneOf):
        return join_options([(_str(vm, call.with_args([one])), held) for one, held in value.feasible(vm)])
    if own := value.as_text(vm, call.node):
        return own
    if isinstance(value, Const):
        return derived(value, Const(str(value.value)))
    return value if isinstance(value, Plain) and value.type in (str, None) else vm.built_from("text", [value])


def _text_method(name: str, result: type) -> Handler:
    def method(vm: Machine, call: Call) -> Value:
        text = call.arg(0)
        form = constant(text)
        if name == "format" and isinstance(form, str) and (WIDE_FORMAT.search(form) or ":{" in form):
            return Plain(str)
        if name == "join" and isinstance(parts := call.get(1), Iterator):
            call = call.with_args([text, Seq(vm, "list", parts.content)])
        return folded(vm, getattr(str, name), call, result)

    return method


HANDLERS.update(
    {f"builtins.str.{n}": _text_method(n, kind) for kind, all_ in _TEXT_METHODS.items() for n in all_.split()}
)
