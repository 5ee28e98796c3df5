"""The two functions of timm that go through its registry, which only importing every model would fill."""

import ast

from modellint.interpreter import (
    UNKNOWN,
    Call,
    Const,
    Dict,
    Frame,
    Function,
    Machine,
    Seq,
    SourceModule,
    Value,
    Where,
    constant,
    tuple_of,
)
from modellint.interpreter.definitions import import_module
from modellint.interpreter.described import REPLACED, alias, handles
from modellint.interpreter.objects import python_or
from modellint.interpreter.registrations import UNSEARCHED
from modellint.models.events import EVIDENCE
from modellint.syntax import Piece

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
    if constant(call.get(None, "features_only")):
        return UNKNOWN
    dropped = _BUILDER_OPTIONS.union(python_or(call.get(None, "kwargs_filter")) or ())
    keywords = {name: value for name, value in (_sizes(vm, call) | call.kwargs).items() if name not in dropped}
    config = call.get(5, "model_cfg")
    if config is not None and constant(config, True) is not None:
        keywords["cfg"] = config
    return call.arg(0, "model_cls").call(vm, Call([], keywords, call.node, more=call.more))


def _sizes(vm: Machine, call: Call) -> dict[str, Value]:
    """What timm takes from the variant's pretrained config: the classes, the channels and perhaps the image size."""
    config = _pretrained_config(
        vm, vm.where(call.node), constant(call.get(1, "variant")), constant(call.get(3, "pretrained_cfg"))
    )
    if config is None:
        return {}
    sizes = {"num_classes": config.table["num_classes"]} if "num_classes" in config.table else {}
    if isinstance(shape := config.table.get("input_size"), Seq) and len(shape.content.values) == 3:
        sizes["in_chans"] = shape.content.values[0]
        if constant(config.table.get("fixed_input_size")):
            sizes["img_size"] = tuple_of(vm, *shape.content.values[1:])
    return sizes


def _pretrained_config(vm: Machine, here: Where, variant: object, tag: object) -> Dict | None:
    """Its entry in the `default_cfgs` of a module that is running. With no tag, the first that has weights."""
    frame = vm.frame
    for site in (here, *here.callers()):
        namespace, found = site.frame.namespace, []
        for piece in site.piece.source.bindings.get("default_cfgs", []):
            entries = [(name, node) for name, node in _entries(piece) if name.partition(".")[0] == variant]
            entries.sort(key=lambda entry: (entry[0].rstrip("*") != f"{variant}.{tag}", not entry[0].endswith("*")))
            for _, node in entries:
                vm.frame = Frame(namespace, piece, {})
                try:
                    config = vm.evaluate_or_unknown(node)
                finally:
                    vm.frame = frame
                if isinstance(config, Dict):
                    if tag or any(constant(config.table.get(key)) for key in ("url", "hf_hub_id", "file")):
                        return config
                    found.append(config)
        if found:
            return found[0]
    return None


def _entries(piece: Piece) -> list[tuple[str, ast.expr]]:
    value = getattr(piece.tree()[0], "value", None) if piece.tree() else None
    table = value.args[0] if isinstance(value, ast.Call) and value.args else value
    pairs = zip(table.keys, table.values) if isinstance(table, ast.Dict) else ()
    return [(str(key.value), node) for key, node in pairs if isinstance(key, ast.Constant)]


@handles(CREATE)
def _create(vm: Machine, call: Call) -> Value:
    name = constant(call.get(0, "model_name"))
    factory = _factory(vm, name.partition(".")[0], call) if isinstance(name, str) else None
    if factory is None:
        return UNKNOWN
    given = {key: value for key, value in call.kwargs.items() if constant(value, True) is not None}
    keywords = {key: value for key, value in given.items() if key not in _CREATOR_OPTIONS}
    if tag := name.partition(".")[2]:
        keywords.setdefault("pretrained_cfg", Const(tag))
    return factory.call(vm, Call([], keywords, call.node, more=call.more))


def _factory(vm: Machine, name: str, call: Call) -> Function | None:
    """The function of this name in one of the modules that `timm.models` gathers, or one that the project registers."""
    for own in vm.world.registrations.definitions(vm, name):
        if isinstance(own, Function) and any(one.endswith("register_model") for one in own.where.piece.decorators):
            return own
    package = import_module(vm, "timm.models", 0, call.node)
    if not isinstance(package, SourceModule) or package.module.source is None:
        return None
    modules = [one.module for one in package.module.source.index.imports if one.level == 1 and one.names == ("*",)]
    for stem in sorted(modules, key=lambda stem: not name.startswith(stem[:4])):
        module = vm.world.project.submodule(package.module, stem)
        source = module.source if module else None
        if module and source and name in source.text and any(p.kind == "def" for p in source.bindings.get(name, ())):
            found = vm.world.member(vm, module, name)
            return found if isinstance(found, Function) else None
    return None
