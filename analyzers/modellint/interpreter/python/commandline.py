"""argparse. A user may pass anything, so options stay open, but the default of a text option names a file or class."""

from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from modellint.interpreter import NONE, Call, Const, Instance, Machine, Plain, Raised, Seq, Value, constant, tuple_of
from modellint.interpreter.described import describe_class, each, handles
from modellint.interpreter.provenance import Default
from modellint.interpreter.python.paths import PathText

PARSER = "argparse.ArgumentParser"
_OPTIONS, _HAS_COMMANDS = "<options>", "<commands>"
describe_class(PARSER)
# A group or a subcommand adds its options to the same namespace.
handles(*each(PARSER, "add_argument_group add_mutually_exclusive_group add_parser"))(lambda vm, call: call.arg(0))


class Arguments(Plain):
    """The namespace that `parse_args` returns."""

    __slots__ = ()


class _Option(NamedTuple):
    """One that takes a single word."""

    flags: list[str]
    name: str
    kind: Value | None


def _typed(vm: Machine, kind: Value | None, text: Value, call: Call) -> Value:
    """What an option's `type` makes of a word, which may be its default."""
    try:
        return text if kind is None else vm.call(kind, call.node, text)
    except Raised:
        return Plain()


def _remember(vm: Machine, parser: Value, name: str, default: Value | None) -> None:
    if isinstance(parser, Instance) and isinstance(constant(default), str) and constant(default):
        parser.note(vm, name, default)


@handles(f"{PARSER}.add_argument")
def _add_argument(vm: Machine, call: Call) -> Value:
    parser, flags = call.arg(0), [flag for flag in map(constant, call.args[1:]) if isinstance(flag, str)]
    first = next((flag for flag in flags if flag.startswith("--")), flags[0] if flags else "")
    name = str(constant(call.get(None, "dest"), first.lstrip("-").replace("-", "_")))
    kind, default = call.get(None, "type"), call.get(None, "default")
    if constant(call.get(None, "nargs"), "?") != "?" or not isinstance(parser, Instance):
        return Plain()
    if default is not None and isinstance(constant(default), str):
        _remember(vm, parser, name, default if isinstance(default, PathText) else _typed(vm, kind, default, call))
    if call.get(None, "action") is None and (first.startswith("-") or _HAS_COMMANDS not in parser.notes):
        parser.note(vm, _OPTIONS, (*parser.notes.get(_OPTIONS, ()), _Option(flags, name, kind)))
    return Plain()


@handles(f"{PARSER}.add_subparsers")
def _add_commands(vm: Machine, call: Call) -> Value:
    """The command's name is a word of its own, and any command's positional arguments may follow it."""
    if isinstance(parser := call.arg(0), Instance):
        parser.note(vm, _HAS_COMMANDS, True)
    return parser


@handles(f"{PARSER}.set_defaults")
def _set_defaults(vm: Machine, call: Call) -> Value:
    for name, default in call.kwargs.items():
        _remember(vm, call.arg(0), name, default)
    return NONE


def _given(known: tuple[_Option, ...], words: Value | None) -> Iterator[tuple[_Option, Value]]:
    """The options in a command line that the script writes out. Only leading words are taken for positional ones."""
    if not isinstance(words, Seq) or not words.content.exact:
        return
    values = words.content.values
    leading = takewhile(lambda word: not str(constant(word, "-")).startswith("-"), values)
    yield from zip((one for one in known if one.flags and not one.flags[0].startswith("-")), leading)
    by_flag = {flag: option for option in known for flag in option.flags if flag.startswith("-")}
    for word, following in pairwise((*values, Plain())):
        flag, is_joined, text = str(constant(word, "")).partition("=")
        if flag in by_flag:
            yield by_flag[flag], Const(text) if is_joined else following


@handles(f"{PARSER}.parse_args")
def _parse(vm: Machine, call: Call) -> Value:
    arguments, parser = Arguments(label="args"), call.arg(0)
    notes = parser.notes if isinstance(parser, Instance) else {}
    for name, default in notes.items():
        if isinstance(default, Const):
            open = arguments.derive(name, label=f"args.{name}")
            arguments.set_attribute(vm, name, Default(default, open), call.node)
    for option, word in _given(notes.get(_OPTIONS, ()), call.get(1, "args")):
        arguments.set_attribute(vm, option.name, _typed(vm, option.kind, word, call), call.node)
    return arguments


handles(f"{PARSER}.parse_known_args")(lambda vm, call: tuple_of(vm, _parse(vm, call), Plain(list)))
