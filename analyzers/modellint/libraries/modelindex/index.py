"""`load`: the models of an index and of the files that it imports, each with the path of its config."""

import os

from modellint.interpreter import NONE, Call, Const, External, Instance, Items, Machine, Plain, Seq, Value
from modellint.interpreter.described import REPLACED, alias, describe_class, handles, returns
from modellint.interpreter.python.documents import Document, read_file
from modellint.interpreter.python.paths import as_text, locate
from modellint.project.configs import Entry

LOAD, INDEX, MODEL = "modelindex.load", "modelindex.ModelIndex", "modelindex.Model"
_FIELDS = ("name", "config", "weights")

alias(r"modelindex\.load_model_index\.load", LOAD)
REPLACED.add(LOAD)
describe_class(INDEX)
describe_class(MODEL)
returns(lambda: NONE, f"{INDEX}.build_models_with_collections")


@handles(LOAD)
def _load(vm: Machine, call: Call) -> Value:
    first = locate(vm, call.get(0, "path"))
    if first is None:
        return Plain()
    paths, models = [first], list[Value]()
    is_whole = True

    def read(document: Document) -> Value:
        nonlocal is_whole
        top = _fields(document.root)
        for one in _listed(top.get("import")):
            path = locate(vm, Const(os.path.join(os.path.dirname(document.path), str(one.value))))
            is_whole &= path is not None
            paths.extend([path] if path and path not in paths else [])
        models.extend(_model(vm, document, one) for one in _listed(top.get("models")))
        return NONE

    for path in paths:
        is_read = read_file(vm, path, "yaml", call.node, read) is NONE
        is_whole &= is_read
    index = Instance(vm, External(INDEX), call.node)
    index.attrs["models"] = Seq(vm, "list", Items(tuple(models)) if is_whole else Items((*models, Plain()), False))
    return index


def _fields(entry: Entry) -> dict[str, Entry]:
    return {str(key).lower(): item for key, item in entry.value.items()} if isinstance(entry.value, dict) else {}


def _listed(entry: Entry | None) -> list[Entry]:
    return [] if entry is None else entry.value if isinstance(entry.value, list) else [entry]


def _model(vm: Machine, document: Document, entry: Entry) -> Value:
    model, given = Instance(vm, External(MODEL), document.where.node), _fields(entry)
    model.attrs |= {name: document.value(vm, given[name]) if name in given else NONE for name in _FIELDS}
    model.attrs["filepath"] = Const(as_text(document.path))
    return model
