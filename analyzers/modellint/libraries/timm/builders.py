"""The two functions of timm that go through its registry, which only importing every model would fill."""

import re

from modellint.interpreter import UNKNOWN, Call, Function, Machine, SourceModule, Value, constant
from modellint.interpreter.definitions import import_module
from modellint.interpreter.described import REPLACED, alias, handles
from modellint.interpreter.objects import python_or
from modellint.interpreter.registrations import UNSEARCHED
from modellint.models.events import EVIDENCE

BUILD, CREATE = "timm.build_model_with_cfg", "timm.create_model"
_BUILDER_OPTIONS = frozenset(
    """model_cls variant pretrained pretrained_cfg pretrained_cfg_overlay model_cfg feature_cfg pretrained_strict
    pretrained_filter_fn cache_dir kwargs_filter pretrained_model_args pruned features_only""".split()  # noqa: SIM905
)
_CREATOR_OPTIONS = ("model_name", "checkpoint_path", "scriptable", "exportable", "no_jit", "cache_dir")

alias(r"timm\.models\.(?:_builder\.|helpers\.|_factory\.|factory\.)?(build_model_with_cfg|create_model)", r"timm.\1")
REPLACED.update((BUILD, CREATE))
EVIDENCE.add(CREATE)
UNSEARCHED.add("timm")


@handles(BUILD)
def _build(vm: Machine, call: Call) -> Value:
    """A model's pretrained config only sets sizes, so the class's own defaults stand in for it."""
    if constant(call.get(None, "features_only")):
        return UNKNOWN
    dropped = _BUILDER_OPTIONS.union(python_or(call.get(None, "kwargs_filter")) or ())
    keywords = {name: value for name, value in call.kwargs.items() if name not in dropped}
    config = call.get(5, "model_cfg")
    if config is not None and constant(config, True) is not None:
        keywords["cfg"] = config
    return call.arg(0, "model_cls").call(vm, Call([], keywords, call.node, more=call.more))


@handles(CREATE)
def _create(vm: Machine, call: Call) -> Value:
    name = constant(call.get(0, "model_name"))
    factory = _factory(vm, name.partition(".")[0], call) if isinstance(name, str) else None
    if factory is None:
        return UNKNOWN
    given = {key: value for key, value in call.kwargs.items() if constant(value, True) is not None}
    keywords = {key: value for key, value in given.items() if key not in _CREATOR_OPTIONS}
    return factory.call(vm, Call([], keywords, call.node, more=call.more))


def _factory(vm: Machine, name: str, call: Call) -> Function | None:
    """The function of this name in one of the modules that `timm.models` gathers, or one that the project registers."""
    for own in vm.world.registrations.definitions(vm, name):
        if isinstance(own, Function) and any(one.endswith("register_model") for one in own.where.piece.decorators):
            return own
    package = import_module(vm, "timm.models", 0, call.node)
    if not isinstance(package, SourceModule) or package.module.source is None:
        return None
    modules = re.findall(r"^from \.(\w+) import \*", package.module.source.text, re.MULTILINE)
    for stem in sorted(modules, key=lambda stem: not name.startswith(stem[:4])):
        module = vm.world.project.submodule(package.module, stem)
        if module is not None and module.source is not None and f"\ndef {name}(" in module.source.text:
            found = vm.world.member(vm, module, name)
            return found if isinstance(found, Function) else None
    return None
