"""Visit all that a model holds, as `pickle` or `deepcopy` would.

Options: `protocol`; `by_value` for dill and cloudpickle; `starting` when the pickle goes to a process that is being
started, and `between_processes` when it goes to a running one; `memo` when a deep copy is told what to leave out.
"""

from modellint.interpreter import (
    Bound,
    Class,
    Conditions,
    Const,
    Dict,
    External,
    Function,
    Instance,
    Iterator,
    Machine,
    OneOf,
    Partial,
    Plain,
    Seq,
    SourceModule,
    Unfollowed,
    Unknown,
    Value,
    Where,
    shorten,
)  # fmt: skip
from modellint.interpreter.objects import Opaque, Unread
from modellint.interpreter.python.wrappers import WeakReference, Wrapped
from modellint.interpreter.values import Foreign
from modellint.libraries.torch.layers import SCRIPT_BASE
from modellint.models.copies import CopyOptions
from modellint.models.events import Conversion
from modellint.models.hooks import HANDLE
from modellint.models.layers import framework_of, hooks, is_layer
from modellint.models.marks import Mark, marks, reparametrizations
from modellint.models.tensors import Tensor
from modellint.tools.copying import catalog, dropped, names, protocol, spelling
from modellint.tools.copying.catalog import Row, Sort, cannot, local
from modellint.tools.copying.facts import Obstacle, Step
from modellint.tools.copying.reducers import has_reducer
from modellint.tools.copying.sharing import Sharer
from modellint.tools.copying.weights import SPECTRAL_NORM, SWEPT
from modellint.tools.tracing.results import Converted
from modellint.tools.tracing.script_functions import is_script_method

NOT_A_LEAF = "RuntimeError: Only Tensors created explicitly by the user (graph leaves) support the deepcopy protocol"
NOT_SENT = "RuntimeError: Cowardly refusing to serialize non-leaf tensor which requires_grad"
PARAMETRIZED = "RuntimeError: Serialization of parametrized modules is only supported through state_dict()"
RECURRENT = ("paddle.nn.LSTM", "paddle.nn.GRU", "paddle.nn.SimpleRNN")
_GENERATOR = catalog.cannot("generator")
_TEXT_FILE = catalog.cannot("_io.TextIOWrapper")
_DEFEAT_EVERY_PICKLER = (Sort.PARAMETRIZED, Sort.GETATTR, Sort.CONSTRUCTOR)


def run(vm: Machine, conversion: Conversion) -> None:
    Walk(vm, conversion).run()


class Walk:
    def __init__(self, vm: Machine, conversion: Conversion, name: str = "model") -> None:
        self.vm = vm
        self.conversion = conversion
        self.options = conversion.given(CopyOptions)
        self.copying = conversion.target == "deepcopy"
        self.node = conversion.where.node
        model = conversion.model
        self.has_framework = self.is_paddle = False
        """The first layer that is met decides, since the root may be any object."""
        self.pending: list[tuple[Value, Step]] = [(model, Step(None, getattr(model, "class_name", name)))]
        self.seen: dict[int, Value] = {}
        self.shared: list[tuple[Function | Wrapped | WeakReference, Step]] = []
        """What a deep copy does not duplicate. It is judged last, when it is known what the copy does duplicate."""
        self.marked: set[Tensor] = set()
        """Parameters that have attributes of their own."""
        self.special: dict[Class, dict[str, Value]] = {}

    def run(self) -> None:
        for value, step in self.pending:
            if id(value) not in self.seen:
                self.seen[id(value)] = value
                self.visit(value, step)
        if self.marked and not self.is_paddle and is_layer(model := self.conversion.model):
            dropped.check_reads(self.vm, model, self.marked, self.conversion.where)
        sharer = Sharer(self.vm, self.seen)
        for value, step in self.shared:
            is_weak = isinstance(value, WeakReference)
            sharing = (
                None if step.restored else sharer.of(value.referent if isinstance(value, WeakReference) else value)
            )
            if sharing is not None:
                sort, noun = (Sort.WEAK_REFERENCE, "a weak reference") if is_weak else (Sort.CLOSURE, _noun(value))
                found = self.report(value.where, sort, value, step, noun, "", sharing.effect)
                found.cause, found.mild = sharing.where, found.mild or not sharing.is_harmful

    def report(
        self, where: Where | None, sort: Sort, value: Value, step: Step, noun: str, error: str, detail: str = ""
    ) -> Obstacle:
        where = where or next((link.store for link in step.chain() if link.store), self.conversion.where)
        error = catalog.worded(error, self.vm.world.project.python_version)
        obstacle = Obstacle(where, sort, value, step, noun, error, detail=detail)
        is_tolerated = self.options.by_value and sort not in _DEFEAT_EVERY_PICKLER and error != _GENERATOR
        is_tolerated &= self.options.keeps_resources or sort is not Sort.RESOURCE or error == _TEXT_FILE
        obstacle.mild = self.options.memo
        if not is_tolerated and not (error and has_reducer(self.vm, error)):
            self.vm.record(obstacle)
        return obstacle

    def report_row(self, where: Where | None, row: Row | None, value: Value, step: Step) -> Obstacle | None:
        if row is None or (self.copying and row.copies) or (row.inherited and self.options.starting):
            return None
        if not row.since <= self.vm.world.project.python_version < row.before:
            return None
        protocol_used = self.options.protocol
        if row.sort is Sort.PROTOCOL and protocol_used not in (0, 1, 2, 3):
            return None
        obstacle = self.report(where, row.sort, value, step, row.noun, row.pickle)
        obstacle.renewal = row.renewal
        obstacle.both = not row.copies and (self.copying or not step.restored)
        return obstacle

    def follow(self, value: Value, step: Step, label: str = "", conditions: Conditions = ()) -> None:
        if id(value) not in self.seen:
            self.pending.append((value, Step(step, label, conditions=conditions, restored=step.restored)))

    def visit(self, value: Value, step: Step) -> None:
        if isinstance(value, Instance):
            self.visit_instance(value, step)
        elif isinstance(value, Tensor):
            self.visit_tensor(value, step)
        elif isinstance(value, Seq):
            for index, item in enumerate(value.content.values):
                self.follow(item, step, f"[{index}]" if value.content.exact else "[...]")
        elif isinstance(value, Dict):
            for key, item in value.table.items():
                self.follow(item, step, f"[{key!r}]" if isinstance(key, (str, int)) else "[...]")
        elif isinstance(value, OneOf):
            for option, conditions in value.options:
                if self.vm.allows(conditions):
                    self.follow(option, step, conditions=conditions)
        elif isinstance(value, (Function, Wrapped, WeakReference)):
            if self.copying:
                self.shared.append((value, step))
            else:
                self.pickle_by_name(value, step)
        elif isinstance(value, Partial):
            for part in (value.function, *value.args, *value.kwargs.values()):
                self.follow(part, step)
        elif isinstance(value, Bound):
            self.visit_method(value, step)
        elif isinstance(value, Iterator):
            self.visit_iterator(value, step)
        elif isinstance(value, Class):
            self.visit_class(value, step)
        else:
            self.visit_described(value, step)

    def visit_unread(self, value: Value, step: Step) -> None:
        """What came from code that was not read may hold anything."""
        if isinstance(value, Unread):
            if value.name not in catalog.MADE:
                self.vm.give_up(f"what `{value.name}` returns", value.where)
        elif isinstance(value, Foreign):
            self.vm.give_up(f"what `{shorten(value.where.text)}` returns", value.where)
        elif isinstance(value, Unknown):
            store = next((link.store for link in step.chain() if link.store), self.conversion.where)
            where = store.at(spelling.stored_expression(store) or store.node)
            self.vm.give_up(f"what `{shorten(where.text)}` holds", where)

    def visit_described(self, value: Value, step: Step) -> None:
        self.visit_unread(value, step)
        if isinstance(value, External):
            self.report_row(_near(value.where, step), catalog.named(value.name), value, step)
        elif isinstance(value, SourceModule):
            self.report_row(None, Row(Sort.MODULE, f"the module `{value.module.name}`", cannot("module")), value, step)
        elif isinstance(value, Opaque):
            self.report_row(value.where, catalog.MADE.get(value.name), value, step)
            is_handle = value.name == "torch.Tensor.register_hook" and not self.is_paddle
            if is_handle or value.name.startswith(catalog.KEEP_ARGUMENTS):
                for argument in value.made_by.values()[is_handle:]:
                    self.follow(argument, step)
        elif (describe := getattr(value, "uncopyable", None)) is not None:
            self.visit_mark(describe(), value, step)

    def visit_mark(self, mark: Mark | None, value: Value, step: Step) -> None:
        if mark is not None and (error := mark.deepcopy if self.copying else mark.pickle):
            found = self.report(mark.where, Sort.CONVERTED, value, step, mark.what, error, mark.advice)
            found.both = mark.deepcopy == mark.pickle

    def pickle_by_name(self, value: Function | Wrapped | WeakReference, step: Step) -> None:
        if isinstance(value, WeakReference):
            self.report(
                value.where, Sort.WEAK_REFERENCE, value, step, "a weak reference", cannot("weakref.ReferenceType")
            )
        elif isinstance(value, Wrapped) or "__wrapped__" in value.attrs:
            if not names.wrapper_is_importable(self.vm, value):
                where = value.where if isinstance(value, Wrapped) else next(value.where.callers(), value.where)
                self.report(where, Sort.WRAPPER, value, step, _noun(value), "PicklingError")
        elif not names.is_renamed(value):
            error = local(value.qualname) if value.is_local else "PicklingError: Can't pickle <function <lambda>>"
            if value.is_lambda or value.is_local:
                self.report(
                    value.where,
                    Sort.LAMBDA if value.is_lambda else Sort.LOCAL_FUNCTION,
                    value,
                    step,
                    _noun(value),
                    error,
                )
            elif names.is_mangled(value):
                error = f"PicklingError: attribute lookup {value.qualname} failed"
                self.report(None, Sort.METHOD, value, step, f"the private method `{value.name}`", error)

    def visit_method(self, method: Bound, step: Step) -> None:
        function = names.innermost(method.function)
        if self.copying and isinstance(function, External) and function.name.startswith("builtins."):
            return
        self.follow(method.receiver, step)
        if self.copying and isinstance(method.function, Function) and method.function.closure:
            self.shared.append((method.function, step))
        elif not self.copying and isinstance(function, Function):
            found = names.method_found_again(self.vm, method)
            if not found:
                error = "" if found is None else f"AttributeError: object has no attribute '{function.name}'"
                noun = f"the bound method `{function.name}`"
                self.report(method.where, Sort.METHOD, method, step, noun, error).on_load = True

    def visit_iterator(self, iterator: Iterator, step: Step) -> None:
        if iterator.kind == "generator" or iterator.kind.startswith("dict_"):
            noun = "a generator" if iterator.kind == "generator" else "a view of a dict"
            self.report_row(iterator.where, Row(Sort.ITERATOR, noun, cannot(iterator.kind)), iterator, step)
        elif any(getattr(source, "name", "") == catalog.LOADER for source in iterator.sources):
            self.report_row(iterator.where, catalog.LOADER_ITERATOR, iterator, step)
        elif _draws_on_generator(iterator):
            row = Row(Sort.ITERATOR, "a lazy iterator over a generator", cannot("generator"))
            self.report_row(iterator.where, row, iterator, step)
        elif not self.report_row(iterator.where, catalog.MADE.get(f"itertools.{iterator.kind}"), iterator, step):
            for source in iterator.sources:
                if not isinstance(source, Iterator):
                    self.follow(source, step)

    def visit_class(self, cls: Class, step: Step) -> None:
        if not self.copying and not names.class_is_importable(self.vm, cls):
            is_local = "<locals>" in cls.qualname
            error = local(cls.qualname) if is_local else f"PicklingError: attribute lookup {cls.name} failed"
            self.report(cls.where, Sort.CLASS, cls, step, f"the {'local ' * is_local}class `{cls.name}`", error)

    def visit_tensor(self, tensor: Tensor, step: Step) -> None:
        is_sent = self.options.starting or self.options.between_processes
        if self.is_paddle or not (self.copying or is_sent):
            return
        store = next((link.store for link in step.chain() if link.store), None)
        entry = reparametrizations(step.owner).get(step.attribute) if step.owner else None
        error = NOT_A_LEAF if self.copying else NOT_SENT
        if entry is None:
            if spelling.has_graph(tensor, store):
                self.report(None, Sort.GRAPH_TENSOR, tensor, step, "a tensor that is part of an autograd graph", error)
        elif entry.hooked and SWEPT not in self.vm.heap.notes:
            is_dormant = not tensor.grad and entry.function == SPECTRAL_NORM and not self.conversion.real
            if tensor.grad or is_dormant:
                found = self.report(entry.where, Sort.RECOMPUTED, tensor, step, step.attribute, error, entry.function)
                found.mild |= is_dormant

    def visit_script_module(self, owner: Instance, step: Step) -> None:
        advice = "save it with `torch.jit.save`, or keep the eager model and convert it where it is used"
        self.visit_mark(Mark(owner.where, "a TorchScript module", catalog.NOT_SERIALIZED, "", advice), owner, step)
        if self.copying and isinstance(owner.cls, Class) and not is_script_method(owner.lookup(self.vm, "forward")):
            self.vm.record(Unfollowed(owner.where, "the copy of a `ScriptModule`, which keeps only compiled methods"))

    def visit_instance(self, owner: Instance, step: Step) -> None:
        vm, cls, special = self.vm, owner.cls, {}
        if not self.has_framework and is_layer(owner):
            self.has_framework, self.is_paddle = True, framework_of(owner) == "paddle"
        if isinstance(cls, Class):
            if has_reducer(vm, cls):
                return
            if SCRIPT_BASE in cls.described:
                return self.visit_script_module(owner, step)
            if cls not in self.special:
                self.special[cls] = protocol.special_methods(vm, cls)
            special = self.special[cls]
            if "<unresolved>" in cls.described and "__getstate__" not in special:
                vm.record(Unfollowed(cls.where, f"a base class of `{cls.name}`"))
        elif self.report_row(owner.where, catalog.MADE.get(cls.name), owner, step):
            return
        elif isinstance(owner, Converted) and isinstance(owner.source, Function) and cls.name == catalog.SCRIPT_MODULE:
            error = "PickleError: ScriptFunction cannot be pickled"
            advice = "keep the traced function in a global, rather than on the module"
            self.visit_mark(Mark(owner.where, "a traced function", error, error, advice), owner, step)
            return
        elif cls.name == catalog.SCRIPT_MODULE:
            return self.visit_script_module(owner, step)
        elif isinstance(owner, Converted) and owner.conversion.target == "export" and not owner.path:
            error = local("_create_stateful_graph_module.<locals>.<lambda>")
            advice = "save the exported program with `torch.export.save`"
            self.visit_mark(Mark(owner.where, "the module of an exported program", error, "", advice), owner, step)
            return
        elif cls.name == HANDLE and self.is_paddle:
            self.report_row(owner.where, catalog.HOOK_HANDLE, owner, step)
        state = protocol.state_of(vm, owner, special, self.copying, self.node)
        if isinstance(cls, Class) and state.by_class:
            self.follow(cls, step)
            self.check_restoring(owner, special, step)
        if owner.notes:
            self.check_notes(owner, step, state.with_hooks)
        if self.is_paddle and not self.copying and any(owner.is_a(vm, name) for name in RECURRENT):
            error = "ValueError: Paddle supports CPUPlace, CUDAPlace, ..."
            if not special and not _truthy(owner.attrs.get("proj_size")):
                self.report(
                    owner.where, Sort.RECURRENT, owner, step, f"Paddle's `{owner.class_name}`", error
                ).on_load = True
        restored = step.restored or "__deepcopy__" in special
        rebuilt = (
            protocol.rebuilt_attributes(vm, owner, self.node) if self.copying and "__setstate__" in special else ()
        )
        for name, value in state.values.items():
            kind = type(value)
            if kind is Tensor and isinstance(value, Tensor) and value.role == "parameter":
                own = value.attributes(vm)
                if own and self.copying and not restored and "__setstate__" not in special:
                    self.marked.add(value)
                for key, item in () if self.copying else own.items():
                    self.follow(item, Step(step, f".{name}", owner, restored=restored), f".{key}")
                continue
            store = owner.stores.get(name)
            if kind in (Plain, Foreign, Unknown):
                if store and (row := spelling.row_by_spelling(spelling.stored_expression(store), self.is_paddle)):
                    link = Step(step, f".{name}", owner, store, restored=restored)
                    if found := self.report_row(
                        store.at(spelling.stored_expression(store) or store.node), row, value, link
                    ):
                        found.guessed = True
                elif kind is not Plain:
                    self.visit_unread(value, Step(step, f".{name}", owner, store))
            elif isinstance(value, OneOf):
                for option, held in value.options:
                    if type(option) is not Const and vm.allows(held):
                        site = store and spelling.store_of(option, held, store)
                        link = Step(step, f".{name}", owner, site, held, restored=restored or name in rebuilt)
                        self.pending.append((option, link))
            elif kind is not Const and not _is_numbers(value):
                value = value if kind is Instance or store is None else spelling.as_compiled(value, store)
                self.pending.append((value, Step(step, f".{name}", owner, store, restored=restored or name in rebuilt)))
        if owner.payload is not None and state.by_class and not (self.copying and restored):
            self.follow(owner.payload, step)

    def check_restoring(self, owner: Instance, special: dict[str, Value], step: Step) -> None:
        if "__getattr__" in special and (
            trap := protocol.getattr_trap(self.vm, owner, special, self.copying, self.node)
        ):
            hook = special["__getattr__"]
            where = hook.where if isinstance(hook, (Function, External)) else None
            found = self.report(where, Sort.GETATTR, owner, step, f"`{owner.class_name}`", trap.error, trap.name)
            found.on_load, found.both = True, trap.name == "__setstate__"
        if (special or owner.payload) and (missing := protocol.missing_argument(self.vm, owner, special)):
            method, argument = missing
            error = f"TypeError: {method.qualname}() missing 1 required positional argument: '{argument}'"
            found = self.report(
                method.where, Sort.CONSTRUCTOR, owner, step, f"`{owner.class_name}`", error, method.name
            )
            found.on_load = found.both = True

    def check_notes(self, owner: Instance, step: Step, with_hooks: bool) -> None:
        for name, entry in reparametrizations(owner).items():
            if not entry.hooked and not self.copying and SWEPT not in self.vm.heap.notes:
                self.report(entry.where, Sort.PARAMETRIZED, owner, step, name, PARAMETRIZED, entry.function)
        if with_hooks:
            for mark in marks(owner).values():
                self.visit_mark(mark, owner, step)
            for hook in hooks(owner):
                link = Step(step, " (hook)", owner, hook.where, is_hook=True, restored=step.restored)
                self.pending.append((hook.function, link))


def _is_numbers(value: Value) -> bool:
    """Most of what a network holds is sizes, such as `kernel_size`."""
    return type(value) is Seq and all(type(item) is Const for item in value.content.values)


def _truthy(value: Value | None) -> bool:
    return value is not None and bool(getattr(value, "value", True))


def _near(origin: Where | None, step: Step) -> Where | None:
    """Where a described name is mentioned, unless that is only an import."""
    return None if origin is None or "Import" in type(origin.node).__name__ else origin


def _draws_on_generator(iterator: Iterator) -> bool:
    sources = [source for source in iterator.sources if isinstance(source, Iterator)]
    return iterator.kind == "generator" or any(map(_draws_on_generator, sources))


def _noun(value: Value) -> str:
    if isinstance(value, Wrapped):
        inner = names.innermost(value)
        name = f"`{inner.name.rpartition('.')[2]}`" if isinstance(inner, (Function, External)) else "a layer"
        return f"{name} wrapped by `{value.wrapper.rpartition('.')[2]}`"
    if not isinstance(value, Function) or (value.is_lambda and "__wrapped__" not in value.attrs):
        return "a lambda"
    inner = names.innermost(value)
    if inner is not value and isinstance(inner, (Function, External)):
        return f"a wrapper around `{inner.name.rpartition('.')[2]}`"
    return f"the local function `{value.name}`"
