"""Which of the models that an entry built are roots, and what inputs it shows for them."""

from collections.abc import Iterator

from modellint.interpreter import Call, Class, Instance, Machine, Seq, Value
from modellint.models.layers import children, descendants, held_by, is_layer
from modellint.models.tensors import Tensor
from modellint.project import Project
from modellint.tools.tracing.results import Converted
from modellint.tools.tracing.wrappers import held_as


def layers_in(*values: Value) -> Iterator[Instance]:
    """The outermost layers that these hold. A shared part is visited once."""
    pending, seen = list(values)[::-1], set()
    while pending:
        if is_layer(value := pending.pop()):
            yield value
        elif id(value) not in seen:
            seen.add(id(value))
            pending += held_by(value)[::-1]


def roots(vm: Machine, result: Value) -> list[Instance]:
    """The models that the entry returns, then those that it built outside any other and put in none."""
    returned = list(dict.fromkeys(layer for found in layers_in(result) for layer in _inside_wrappers(found)))
    loose = [i for i in vm.instances if is_layer(i) and i not in returned and _is_model(i) and not _built_by_layer(i)]
    if len(returned) + len(loose) < 2:
        return returned + loose
    is_loose = set(loose).__contains__
    held = {
        layer
        for owner in vm.instances
        if is_layer(owner) and not held_as(owner)
        for layer in [*filter(is_loose, layers_in(*owner.attrs.values())), *(child for _, child in children(owner))]
        if layer is not owner
    }
    return [layer for layer in returned + loose if layer not in held] or returned


def original_of(layer: Instance) -> Instance:
    """A copy that was given a subclass of its class, as a fix does for a tool, stands for the layer that it copies."""
    original = layer.notes.get("copied_from")
    is_derived = original is not None and isinstance(layer.cls, Class) and original.cls in layer.cls.mro[1:]
    return original if original is not None and is_derived else layer


def as_converted(root: Instance, converted: list[Instance], project: Project) -> list[Instance]:
    """Of an installed model, the parts that a tool gets, if it is never given whole: the encoder of a Whisper."""
    if not converted or not isinstance(root.cls, Class) or project.is_editable(root.cls.where.path):
        return [root]
    given = {one for model in converted for part in descendants(model) for one in (part, part.notes.get("copied_from"))}
    parts = {layer: path for layer, path in descendants(root).items() if layer in given}
    paths = {f"{path}." for path in parts.values()}
    outermost = [one for one, path in parts.items() if not any(map(path.startswith, paths))]
    return [root] if root in parts else outermost or [root]


def _inside_wrappers(layer: Instance) -> list[Instance]:
    """The model in a wrapper such as DataParallel. What a tool has already converted is no root."""
    inner = layer.attrs.get(held_as(layer))
    return _inside_wrappers(inner) if is_layer(inner) else [] if isinstance(layer, Converted) else [layer]


def _is_model(layer: Instance) -> bool:
    if held_as(layer) or isinstance(layer, Converted):
        return False
    return isinstance(layer.cls, Class) or next(children(layer), None) is not None


def _built_by_layer(layer: Instance) -> bool:
    return any(is_layer(site.frame.receiver) for site in (layer.where, *layer.where.callers()))


def returned_examples(result: Value, root: Instance) -> list[Call]:
    """The inputs that a factory returns beside its model: one tuple of them, or a list of such tuples."""
    values = result.content.values if isinstance(result, Seq) else ()
    if len(values) != 2 or values[0] is not root or not isinstance(values[1], Seq):
        return []
    inputs = values[1].content.values
    rows = [values[1]] if any(isinstance(value, Tensor) for value in inputs) else inputs
    return [Call(list(row.content.values), {}, root.where.node) for row in rows if isinstance(row, Seq)]
