"""Loading YAML, and the dicts with attributes that it is commonly put in: EasyDict, addict, Munch, Box and yacs."""

from modellint.interpreter import NONE, Call, External, Machine, Value, constant
from modellint.interpreter.described import PACKAGES, alias, describe_class, each, handles, returns
from modellint.interpreter.python.documents import load, parser
from modellint.interpreter.python.sections import Section, describe_section, merge, merge_at, section_method

RUAMEL, NODE = "ruamel.yaml.YAML", "yacs.config.CfgNode"

PACKAGES.update(("addict", "box", "munch", "ruamel", "ruamel_yaml"))
alias(r"ruamel_yaml\.(.*)", r"ruamel.yaml.\1")
alias(r"munch\.(?:munchify|Munch\.fromDict)", "munch.Munch")
_load = handles(*each("yaml", "load safe_load full_load unsafe_load"), *each("ruamel.yaml", "load safe_load"))(
    parser("yaml")
)
describe_class(RUAMEL)
handles(f"{RUAMEL}.load")(lambda vm, call: _load(vm, call.with_args(call.args[1:])))

for _name in ("easydict.EasyDict", "addict.Dict", "box.Box", "munch.Munch", NODE):
    describe_section(_name)
returns(lambda: NONE, *each(NODE, "freeze defrost set_new_allowed"))
section_method(f"{NODE}.merge_from_other_cfg")(lambda vm, own, call: merge(vm, own, call.arg(0)))


@section_method(f"{NODE}.merge_from_file")
def _merge_file(vm: Machine, own: Section, call: Call) -> None:
    merge(vm, own, load(vm, call.arg(0, "cfg_filename"), "yaml", call.node, lambda one: one.value(vm)))


@section_method(f"{NODE}.merge_from_list")
def _merge_list(vm: Machine, own: Section, call: Call) -> None:
    """A list that is not known comes from the command line, and is taken to be empty."""
    items = call.arg(0, "cfg_list").iterate(vm, call.node, "list")
    for key, value in zip(items.values[::2], items.values[1::2]) if items.exact else ():
        merge_at(vm, own, str(constant(key, "")), value)


@handles(f"{NODE}.load_cfg")
def _load_node(vm: Machine, call: Call) -> Value:
    return vm.call(External(NODE), call.node, _load(vm, call))
