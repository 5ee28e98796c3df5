"""HyperPyYAML, SpeechBrain's format. Its tags name Python objects, which are followed as any others are, not made."""

import re

from modellint.interpreter import Call, Const, Dict, Machine, Partial, Plain, Seq, Value, constant
from modellint.interpreter.described import PACKAGES, alias, handles
from modellint.interpreter.python.documents import Document, loads
from modellint.interpreter.python.importing import evaluate_text, object_named
from modellint.interpreter.values import Foreign
from modellint.project.configs import Entry

_REFERENCE = re.compile(r"<([^<>]*)>")

PACKAGES.add("hyperpyyaml")
alias(r"hyperpyyaml\.core\.(\w+)", r"hyperpyyaml.\1")


class _Hyperparameters(Document):
    overrides: dict[object, Value]

    def top(self, vm: Machine, overrides: Value | None) -> Value:
        self.overrides = dict(overrides.table.items()) if isinstance(overrides, Dict) else {}
        entries = self.root.value if isinstance(self.root.value, dict) else {}
        return Dict(vm, {key: self._named(vm, key) for key in entries})

    def _named(self, vm: Machine, name: str) -> Value:
        first, *rest = name.replace("]", "").split("[") if isinstance(name, str) else [name]
        entry = self.root.value.get(first)
        value = self.overrides.get(first) or (self.value(vm, entry) if entry else Plain())
        for key in rest:
            value = value.table.get(key, Plain()) if isinstance(value, Dict) else Plain()
        return value

    def tagged(self, vm: Machine, entry: Entry) -> Value:
        kind, _, name = entry.tag.partition(":")
        node = self.where.node
        if kind in ("!ref", "!copy") and isinstance(entry.value, str):
            return self._reference(vm, entry.value)
        callee = object_named(vm, self.text_of(entry, name), node) if kind in ("!new", "!name", "!module") else None
        if callee is None:
            return Foreign(self.where)
        given = self.untagged(vm, entry)
        keywords = {str(key): item for key, item in given.table.items()} if isinstance(given, Dict) else {}
        call = Call(list(given.content.values) if isinstance(given, Seq) else [], keywords, node)
        if kind == "!new":
            return callee.call(vm, call)
        return Partial(callee, call, self.where) if call.values() else callee

    def untagged(self, vm: Machine, entry: Entry) -> Value:
        is_tuple = isinstance(entry.value, str) and self.text.startswith("(", entry.start)
        return (is_tuple and evaluate_text(vm, entry.value, self.where.node)) or super().untagged(vm, entry)

    def _reference(self, vm: Machine, text: str) -> Value:
        if whole := _REFERENCE.fullmatch(text):
            return self._named(vm, whole[1])
        parts = {name: constant(self._named(vm, name)) for name in _REFERENCE.findall(text)}
        if None in parts.values():
            return Plain()
        filled = _REFERENCE.sub(lambda match: str(parts[match[1]]), text)
        return evaluate_text(vm, filled, self.where.node) or Const(filled)


@handles("hyperpyyaml.load_hyperpyyaml")
def _load(vm: Machine, call: Call) -> Value:
    def read(document: Document) -> Value:
        assert isinstance(document, _Hyperparameters)
        return document.top(vm, call.get(1, "overrides"))

    return loads(vm, call.arg(0, "yaml_stream"), "yaml", call.node, read, _Hyperparameters)
