"""How new processes start. One that is forked inherits its arguments, and any other gets them pickled."""

from modellint.interpreter import Instance, Machine, Value, constant, options
from modellint.models.events import Eager

START_METHOD = "multiprocessing start method"
"""The key of a context's note, and of the heap's once `set_start_method` has run."""
FORKSERVER_BY_DEFAULT = (3, 14)
_PLATFORMS = {"windows": "Windows", "macos": "macOS"}


def declared_platforms(vm: Machine) -> tuple[str, ...]:
    return vm.observer.settings.platforms if isinstance(vm.observer, Eager) else ()


def chosen_method(vm: Machine, context: Value | None = None) -> Value | None:
    """`context` is a context, a pool, a process or a method's name. None means the platform's default."""
    own = context.notes.get(START_METHOD) if isinstance(context, Instance) else context
    found = own if constant(own, own) is not None else vm.heap.notes.get(START_METHOD)
    return found if constant(found, found) is not None else None


def spawns(vm: Machine, method: Value | None) -> str:
    """When processes are sure to get their arguments pickled, as in "on Windows". Empty if that is not sure."""
    if method is not None:
        names = {constant(one) for one, _ in options(method)}
        return f"under the start method `{min(names)}`" if names <= {"spawn", "forkserver"} else ""
    if vm.world.project.python_version >= FORKSERVER_BY_DEFAULT:
        return "on every platform since Python 3.14"
    systems = [name for platform, name in _PLATFORMS.items() if platform in declared_platforms(vm)]
    return f"on {' and '.join(systems)}" if systems else ""


def forks(vm: Machine, method: Value | None) -> bool:
    if method is not None:
        return bool(constant(method) == "fork")
    return bool(declared_platforms(vm)) and not spawns(vm, None)
