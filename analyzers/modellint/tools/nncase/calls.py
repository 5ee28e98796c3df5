"""nncase 2. Its option objects are plain Python, and the compiler copies them once, when it is given them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from modellint.interpreter import (
    ANY,
    NONE,
    UNKNOWN,
    Call,
    Condition,
    Conditions,
    Const,
    Dict,
    Instance,
    Items,
    Machine,
    OneOf,
    Plain,
    Seq,
    Value,
    Where,
    options,
)  # fmt: skip
from modellint.interpreter.described import PACKAGES, describe_class
from modellint.interpreter.objects import python_or
from modellint.models.events import EVIDENCE, ScriptFact
from modellint.models.layers import method
from modellint.tools.onnx.files import OnnxModel

COMPILER, COMPILE_OPTIONS, PTQ_OPTIONS = "nncase.Compiler", "nncase.CompileOptions", "nncase.PTQTensorOptions"
ENABLE, RANGES, SEGMENTS, FIXED = (
    f"shape_bucket_{name}" for name in ("enable", "range_info", "segments_count", "fix_var_map")
)
OPTIONS = {
    COMPILE_OPTIONS: (
        "target", "preprocess", "swapRB", "input_type", "input_shape", "input_range", "input_file", "mean", "std",
        "input_layout", "output_layout", "letterbox_value", "dump_asm", "dump_ir", "dump_dir", ENABLE, RANGES, SEGMENTS,
        FIXED,
    ),
    PTQ_OPTIONS: (
        "use_mix_quant", "use_mse_quant_w", "export_quant_scheme", "export_weight_range_by_channel", "dump_quant_error",
        "dump_quant_error_symmetric_for_signed", "quant_type", "w_quant_type", "calibrate_method",
        "finetune_weights_method", "input_mean", "input_std", "quant_scheme", "quant_scheme_strict_mode",
        "samples_count", "cali_data",
    ),
}  # fmt: skip
PACKAGES.add("nncase")
for _name in (COMPILER, *OPTIONS):
    describe_class(_name)
    EVIDENCE.add(_name)


class Setting(NamedTuple):
    """An option as the compiler read it. Whatever is not known, also inside a dict or list, is UNKNOWN."""

    value: Any
    where: Where | None
    """Its assignment, or None for the default."""


class OptionRead(ScriptFact):
    """The compiler, at `reader`, is given an object on which this attribute was set at `where`."""

    cls: str
    name: str
    value: Any
    reader: Where


class OptionChanged(ScriptFact):
    """An option is set at `where`, after the compiler read it."""

    name: str
    reader: Where


class Buckets(ScriptFact):
    """A compilation with shape bucketing on."""

    enable: Setting
    ranges: Setting
    segments: Setting
    fixed: Setting
    model: OnnxModel | None

    @property
    def dimensions(self) -> set[str] | None:
        """The symbolic dimensions that the model's inputs still have, when that is known."""
        model = self.model
        if model is None or model.inputs is None or (model.freeze and model.freeze.inputs is None):
            return None
        frozen = (model.freeze and model.freeze.inputs) or ()
        return {name for input_name, names in model.inputs.items() if input_name not in frozen for name in names}


class Calibration(ScriptFact):
    count: Setting
    samples: int
    given: Where


def _plain(value: Value, depth: int = 2) -> Any:
    """No option of nncase is deeper than a dict of lists."""
    if depth and isinstance(value, Dict) and value.exact:
        return {key: _plain(item, depth - 1) for key, item in value.table.items()}
    if depth and isinstance(value, Seq) and value.content.exact:
        return [_plain(item, depth - 1) for item in value.content.values]
    return python_or(value, UNKNOWN)


def _setting(vm: Machine, attrs: dict[str, Value], stores: dict[str, Where], name: str) -> Setting:
    value = attrs.get(name, UNKNOWN) if ANY not in attrs else UNKNOWN
    if isinstance(value, OneOf) and len(feasible := value.feasible(vm)) == 1:
        value = feasible[0][0]
    return Setting(_plain(value), stores.get(name))


def _defaults(cls: str, **known: Any) -> None:
    @method(f"{cls}.__init__")
    def initialise(vm: Machine, given: Instance, call: Call) -> Value:
        given.attrs.update({name: Plain() for name in OPTIONS[cls]})
        given.attrs.update({name: Dict(vm, {}) if value == {} else Const(value) for name, value in known.items()})
        return NONE


_defaults(COMPILE_OPTIONS, **{ENABLE: False, RANGES: {}, SEGMENTS: 2, FIXED: {}})
_defaults(PTQ_OPTIONS, samples_count=5)


def _take(vm: Machine, compiler: Instance, given: Value, cls: str, call: Call) -> Instance | None:
    """Copy an options object, as the compiler does. Version 1 has other options, and is not described."""
    version = vm.world.project.version("nncase")
    if not isinstance(given, Instance) or not given.is_a(vm, cls) or (version and version < (2,)):
        return None
    reader = vm.where(call.node)
    for name, where in given.stores.items():
        for value, conditions in options(given.attrs.get(name, UNKNOWN)):
            site = Where(where.frame, where.node, conditions or where.conditions)
            vm.record(OptionRead(site, "nncase", cls, name, _plain(value), reader))
    compiler.note(vm, cls, (given, dict(given.attrs), dict(given.stores), reader))
    given.note(vm, "reader", reader)
    return given


@method(f"{COMPILER}.__init__")
def _new_compiler(vm: Machine, compiler: Instance, call: Call) -> Value:
    _take(vm, compiler, call.arg(0, "compile_options"), COMPILE_OPTIONS, call)
    return NONE


@method(f"{COMPILER}.import_onnx")
def _import_onnx(vm: Machine, compiler: Instance, call: Call) -> Value:
    compiler.note(vm, "model", call.arg(0, "model_content"))
    return NONE


@method(f"{PTQ_OPTIONS}.set_tensor_data")
def _set_tensor_data(vm: Machine, given: Instance, call: Call) -> Value:
    """The data has a list of samples for each input."""
    data = call.arg(0, "data")
    lists = data.content if isinstance(data, Seq) else Items((), False)
    counts = {len(one.content.values) if isinstance(one, Seq) and one.content.exact else 0 for one in lists.values}
    given.note(vm, "samples", (counts.pop() if len(counts) == 1 and lists.exact else 0, vm.where(call.node)))
    return NONE


@method(f"{COMPILER}.use_ptq")
def _use_ptq(vm: Machine, compiler: Instance, call: Call) -> Value:
    given = _take(vm, compiler, call.arg(0, "ptq_dataset_options"), PTQ_OPTIONS, call)
    if given is not None and "samples" in given.notes and "cali_data" not in given.stores:
        count = _setting(vm, given.attrs, given.stores, "samples_count")
        vm.record(Calibration(vm.where(call.node), "nncase", count, *given.notes["samples"]))
    return NONE


@contextmanager
def _assuming(vm: Machine, conditions: Conditions) -> Iterator[None]:
    before = vm.conditions
    vm.conditions += conditions
    try:
        yield
    finally:
        vm.conditions = before


@method(f"{COMPILER}.compile")
def _compile(vm: Machine, compiler: Instance, call: Call) -> Value:
    for given, _, stores, reader in (compiler.notes[cls] for cls in OPTIONS if cls in compiler.notes):
        if given.notes.get("reader") is reader:  # Otherwise it was changed for another compiler.
            later = {name: where for name, where in given.stores.items() if where is not stores.get(name)}
            vm.facts += [OptionChanged(where, "nncase", name, reader) for name, where in later.items()]
    if COMPILE_OPTIONS in compiler.notes:
        _note_buckets(vm, compiler, call)
    return NONE


def _note_buckets(vm: Machine, compiler: Instance, call: Call) -> None:
    _, attrs, stores, _ = compiler.notes[COMPILE_OPTIONS]
    enable = attrs.get(ENABLE, UNKNOWN)
    truth = enable.truth(vm, call.node)
    if truth is False or ENABLE not in stores:
        return
    site = stores[ENABLE]
    assumed = () if truth else site.conditions or (Condition(site, enable, True, f"`{ENABLE}` is true"),)
    with _assuming(vm, assumed):
        switch, ranges, segments, fixed = [
            _setting(vm, attrs, stores, name) for name in (ENABLE, RANGES, SEGMENTS, FIXED)
        ]
        for model, conditions in options(compiler.notes.get("model", UNKNOWN)):
            if vm.allows(conditions):
                with _assuming(vm, conditions):
                    known = model.copy() if isinstance(model, OnnxModel) else None
                    vm.record(Buckets(vm.where(call.node), "nncase", switch, ranges, segments, fixed, known))
