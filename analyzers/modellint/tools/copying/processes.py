"""Worker processes. A pool pickles every task; a process pickles its arguments unless it is forked."""

from modellint.interpreter import NONE, Call, External, Instance, Machine, Plain, Value
from modellint.interpreter.described import alias, describe_class, each, handles
from modellint.interpreter.objects import Opaque
from modellint.models.clone import clone
from modellint.models.copies import CopyOptions, reach
from modellint.models.events import EVIDENCE
from modellint.models.layers import method
from modellint.tools.copying.catalog import SHARED
from modellint.tools.copying.starting import START_METHOD, chosen_method, spawns

CONTEXT, PROCESS, POOL = "multiprocessing.context.BaseContext", "multiprocessing.Process", "multiprocessing.Pool"
EXECUTOR = "concurrent.futures.ProcessPoolExecutor"
QUEUES = ("Queue", "JoinableQueue", "SimpleQueue")
for _name in (CONTEXT, PROCESS, POOL, EXECUTOR, *(f"multiprocessing.{name}" for name in QUEUES)):
    describe_class(_name)
alias(r"torch\.multiprocessing\.spawn\.(spawn|start_processes)", r"torch.multiprocessing.\1")
alias(r"multiprocessing\.pool\.Pool", POOL)
EVIDENCE.update((PROCESS, POOL, EXECUTOR, "multiprocessing.get_context"))
EVIDENCE.update(each("torch.multiprocessing", "spawn start_processes"))


def _pickles(vm: Machine, context: Value | None) -> bool:
    return bool(spawns(vm, chosen_method(vm, context)))


@handles("multiprocessing.set_start_method")
def _set_start_method(vm: Machine, call: Call) -> Value:
    vm.heap.write(vm.heap.origin, vm.heap.notes, START_METHOD, call.arg(0, "method"))
    return NONE


@handles("multiprocessing.get_context")
def _get_context(vm: Machine, call: Call) -> Value:
    context = Instance(vm, External(CONTEXT), call.node)
    context.notes[START_METHOD] = call.get(0, "method")
    return context


def _made_by_context(name: str) -> None:
    @method(f"{CONTEXT}.{name}")
    def make(vm: Machine, context: Instance, call: Call) -> Value:
        if name in SHARED and name not in QUEUES:
            return Opaque(f"multiprocessing.{name}", call, vm.where(call.node))
        made = Instance(vm, External(f"multiprocessing.{name}"), call.node)
        made.notes.update(context.notes)
        vm.attribute(made, "__init__", call.node).call(vm, call)
        return made


for _name in ("Process", "Pool", *SHARED):
    _made_by_context(_name)


@method(f"{PROCESS}.__init__")
def _process(vm: Machine, process: Instance, call: Call) -> Value:
    process.note(vm, "task", call)
    return NONE


@method(f"{PROCESS}.start")
def _start(vm: Machine, process: Instance, call: Call) -> Value:
    task = process.notes.get("task") or Call([], {}, call.node)
    if _pickles(vm, process):
        given = [*task.values(), *process.attrs.values()]
        for conversion in reach(vm, "pickle", given, call, "a spawned process", CopyOptions(starting=True)):
            conversion.earlier.append((process.where, "handed to the process here"))
    if (target := task.get(1, "target")) is not None:
        _work(vm, target, [], task.get(3, "args"), call)
    return NONE


def _work(vm: Machine, function: Value, first: list[Value], arguments: Value | None, call: Call) -> None:
    """Follow the worker, whose changes to its arguments the parent does not see."""
    items = None if arguments is None else clone(vm, arguments).iterate(vm, call.node, "star")
    if items is None or items.exact:
        vm.call(function, call.node, *first, *(items.values if items else ()))


@handles("torch.multiprocessing.spawn", "torch.multiprocessing.start_processes")
def _spawn(vm: Machine, call: Call) -> Value:
    start_method = call.get(5, "start_method")
    if start_method is None or _pickles(vm, start_method):
        reach(vm, "pickle", call.values(), call, "torch.multiprocessing.spawn", options=CopyOptions(starting=True))
    _work(vm, call.arg(0, "fn"), [Plain(int)], call.get(1, "args"), call)
    return Plain()


@method(f"{POOL}.__init__", f"{EXECUTOR}.__init__")
def _pool(vm: Machine, pool: Instance, call: Call) -> Value:
    context = call.get(1 if pool.is_a(vm, EXECUTOR) else 4, "mp_context", "context")
    if _pickles(vm, pool if context in (None, NONE) else context):
        reach(vm, "pickle", call.values(), call, "a spawned pool", options=CopyOptions(starting=True))
    return NONE


@method(*(f"multiprocessing.{name}.{put}" for name in QUEUES for put in ("put", "put_nowait")))
def _put(vm: Machine, queue: Instance, call: Call) -> Value:
    reach(vm, "pickle", [call.arg(0, "obj")], call, "a queue between processes", CopyOptions(between_processes=True))
    return NONE


@method(
    *each(POOL, "apply apply_async map map_async starmap starmap_async imap imap_unordered"),
    *each(EXECUTOR, "submit map"),
)
def _submit(vm: Machine, pool: Instance, call: Call) -> Value:
    tasks = [value for name, value in call.kwargs.items() if name not in ("callback", "error_callback")]
    reach(vm, "pickle", [*call.args, *tasks], call, "a process pool", options=CopyOptions(between_processes=True))
    return Plain()
