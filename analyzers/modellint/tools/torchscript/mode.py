"""Compile whatever `torch.jit.script` is given."""

from modellint.interpreter import UNKNOWN, Fact, Function, Instance, Machine, Unfollowed, Value, shorten
from modellint.models.events import Conversion
from modellint.models.layers import children, is_layer
from modellint.tools.torchscript.calls import Scripting
from modellint.tools.torchscript.compiler.heap import value_type
from modellint.tools.torchscript.compiler.modules import Compiler
from modellint.tools.torchscript.compiler.signatures import Signature, implicit_optional_words
from modellint.tools.torchscript.compiler.types import ANY, CONTAINERS, NUMBERS, STR, TENSOR, present
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.lookups import may_look_up

_VERIFY = "`modellint verify --target script` asks the real compiler."
_PARSED = ("syntax", "variadic", "keyword-only-default")


def run(vm: Machine, conversion: Conversion) -> None:
    mode = vm.observer = Scripting()
    root, compiler = conversion.model, Compiler(vm, conversion.where)
    is_asked = conversion.real or conversion.settings.targets or conversion.settings.verdicts
    if isinstance(root, Function):
        compiler.compile(root, None, conversion.where)
    elif not is_layer(root):
        vm.record(Unfollowed(conversion.where, "what is scripted here"))
    elif is_asked or may_look_up(vm, root):
        signature = compiler.compile_module(root, conversion.where)
        if signature is not None:
            _check_omitted(vm, conversion, root, signature)
            _check_inputs(vm, conversion, root, signature)
            mode.methods = compiler.methods_of(root)
        _sort_as_torch_meets_them(vm.facts, root)
    # A refusal leaves types unknown by itself.
    if is_asked and not any(isinstance(fact, Rejected) for fact in vm.facts):
        for where in compiler.doubts.values():
            vm.give_up(f"TorchScript's rules for `{shorten(where.text)}`", where, _VERIFY)


def _check_omitted(vm: Machine, conversion: Conversion, root: Instance, signature: Signature) -> None:
    """`mask=None` on the root compiles as a tensor, so `mask is None` is false even when it is left out."""
    for position, parameter in enumerate(signature.parameters):
        is_given = bool(conversion.examples) and all(e.get(position, parameter.name) for e in conversion.examples)
        if parameter.defaults_to_none and not is_given and (test := signature.tested.get(parameter.name)):
            words = implicit_optional_words(parameter)
            vm.record(Rejected(parameter.where, "omitted-tensor", words, {"tested": test}, None, root))


def _check_inputs(vm: Machine, conversion: Conversion, root: Instance, signature: Signature) -> None:
    """It compiles for the declared types, and checks the real inputs against them only when it is called."""
    if signature.only_raises:
        vm.give_up("a `forward` that only raises in compiled code", conversion.where, _VERIFY)
    for example in conversion.examples:
        for position, parameter in enumerate(signature.parameters):
            given = value_type(example.get(position, parameter.name) or UNKNOWN)
            is_container = {given.kind, present(parameter.type).kind} & {*CONTAINERS}
            is_misfit = is_container and TENSOR in (given, present(parameter.type))
            is_number = present(parameter.type) == TENSOR and given in (*NUMBERS, STR)
            if (is_misfit or is_number) and ANY not in (given, parameter.type):
                words = {"name": parameter.name, "given": str(given), "wanted": str(parameter.type)}
                vm.record(Rejected(parameter.where, "input-type", words, {}, None, root))


def _sort_as_torch_meets_them(facts: list[Fact], root: Instance) -> None:
    """torch parses a module's `forward` and properties, then deals with its children, and compiles it last."""
    turns: dict[tuple[Value | None, bool], int] = {}
    pending = [(root, True)]
    while pending:
        if (turn := pending.pop()) not in turns:
            turns[turn] = len(turns)
            module, is_parsed = turn
            pending += [(module, False), *[(child, True) for _, child in children(module)][::-1]] if is_parsed else []

    def turn_of(fact: Fact) -> int:
        if not isinstance(fact, Rejected):
            return len(turns)
        sites, function = (fact.where, *fact.where.callers()), fact.where.frame.function
        owner = fact.owner or next((site.frame.receiver for site in sites if is_layer(site.frame.receiver)), None)
        is_entry = function is not None and (function.name == "forward" or bool(fact.where.piece.decorators))
        return turns.get((owner, is_entry and fact.owner is not None and fact.reason in _PARSED), len(turns))

    facts.sort(key=turn_of)
