"""`unittest.mock.patch.object`, as a context manager."""

from modellint.interpreter import ABSENT, NONE, UNKNOWN, Call, External, Instance, Machine, Value, constant
from modellint.interpreter.described import describe_class, handles

PATCH = "unittest.mock._patch"
describe_class(PATCH)


@handles("unittest.mock.patch.object")
def _patch(vm: Machine, call: Call) -> Value:
    owner, name, new = call.arg(0, "target"), constant(call.get(1, "attribute")), call.get(2, "new")
    if not isinstance(owner, Instance) or not isinstance(name, str):
        return UNKNOWN
    patch = Instance(vm, External(PATCH), call.node)
    patch.notes.update(owner=owner, name=name, new=new or UNKNOWN, old=owner.attrs.get(name, ABSENT))
    return patch


@handles(f"{PATCH}.__enter__")
def _enter(vm: Machine, call: Call) -> Value:
    if not isinstance(patch := call.arg(0), Instance) or not patch.is_a(vm, PATCH):
        return UNKNOWN
    new: Value = patch.notes["new"]
    patch.notes["owner"].store(vm, patch.notes["name"], new, call.node)
    return new


@handles(f"{PATCH}.__exit__")
def _exit(vm: Machine, call: Call) -> Value:
    if isinstance(patch := call.arg(0), Instance) and patch.is_a(vm, PATCH):
        owner = patch.notes["owner"]
        vm.heap.write(owner.epoch, owner.attrs, patch.notes["name"], patch.notes["old"])
    return NONE
