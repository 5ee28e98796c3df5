"""argparse. A user may pass anything, so options stay open, but the default of a text option names a file or class."""

from modellint.interpreter import NONE, Call, Const, External, Instance, Machine, Plain, Value, constant, tuple_of
from modellint.interpreter.described import describe_class, each, handles
from modellint.interpreter.provenance import Default
from modellint.interpreter.python.paths import PATH, PathText

PARSER = "argparse.ArgumentParser"
describe_class(PARSER)
# A group or a subcommand adds its options to the same namespace.
handles(*each(PARSER, "add_argument_group add_mutually_exclusive_group add_subparsers add_parser"))(
    lambda vm, call: call.arg(0)
)


class Arguments(Plain):
    """The namespace that `parse_args` returns."""

    __slots__ = ()


def _remember(vm: Machine, parser: Value, name: str, default: Value | None) -> None:
    if isinstance(parser, Instance) and isinstance(constant(default), str) and constant(default):
        parser.note(vm, name, default)


@handles(f"{PARSER}.add_argument")
def _add_argument(vm: Machine, call: Call) -> Value:
    flags = [flag for flag in map(constant, call.args[1:]) if isinstance(flag, str)]
    first = next((flag for flag in flags if flag.startswith("--")), flags[0] if flags else "")
    name = str(constant(call.get(None, "dest"), first.lstrip("-").replace("-", "_")))
    kind, default = call.get(None, "type"), call.get(None, "default")
    if kind == External(PATH) and isinstance(text := constant(default), str):
        default = PathText(text)
    if kind in (None, External("builtins.str"), External(PATH)) and constant(call.get(None, "nargs"), "?") == "?":
        _remember(vm, call.arg(0), name, default)
    return Plain()


@handles(f"{PARSER}.set_defaults")
def _set_defaults(vm: Machine, call: Call) -> Value:
    for name, default in call.kwargs.items():
        _remember(vm, call.arg(0), name, default)
    return NONE


@handles(f"{PARSER}.parse_args")
def _parse(vm: Machine, call: Call) -> Value:
    arguments, parser = Arguments(label="args"), call.arg(0)
    for name, default in parser.notes.items() if isinstance(parser, Instance) else ():
        if isinstance(default, Const):
            open = arguments.derive(name, label=f"args.{name}")
            arguments.set_attribute(vm, name, Default(default, open), call.node)
    return arguments


handles(f"{PARSER}.parse_known_args")(lambda vm, call: tuple_of(vm, _parse(vm, call), Plain(list)))
