"""What an entry could not follow, told at a line of the user's, and traced to a missing import where that is why."""

import ast
from collections.abc import Iterator, Sequence
from itertools import chain

from modellint.engine import shipping_calls
from modellint.engine.results import Reach
from modellint.engine.roots import original_of
from modellint.findings import Gap, GapKind
from modellint.interpreter import (
    UNRESOLVED,
    Class,
    Dict,
    External,
    Fact,
    Frame,
    Instance,
    OneOf,
    Plain,
    Seq,
    Unfollowed,
    Unknown,
    Value,
    Where,
    World,
)
from modellint.interpreter.facts import Unfinished
from modellint.interpreter.limits import EXACT_ADVICE
from modellint.interpreter.objects import Opaque
from modellint.interpreter.provenance import Unloaded
from modellint.interpreter.values import Foreign
from modellint.models.events import Conversion
from modellint.models.layers import is_layer
from modellint.syntax.nodes import dotted, root_name, walk

_MOST_EXPLAINED = 12
_MOST_TOLD = 3
_DEPTH = 3
_LAYER_MODULES = ("torch.nn.", "paddle.nn.")
_INSTALL = (
    "Install it (`pip install --no-deps` is enough), name its environment with `--python`, or its folder in `src`."
)
_VERIFY = "`modellint verify` runs the real tool, and so sees all of the model."
_BASE = "Check that its import names a file of the project, or of an installed package."
_BUILD_IT = "It is an argument. Add a function that builds the model with real ones; it need not be called."
_CALL_IT = "Add a script that builds the model and calls that method, or name the tool with `--target`."
_NAME_IT = (
    "Name the model with `--model` and the tool with `--target`, or build it where this call can be traced to it."
)


class Surveyor:
    def __init__(self, world: World) -> None:
        self._world = world
        self._project = world.project

    def reach(self, conversion: Conversion, facts: Sequence[Fact], entry: str, entry_name: str) -> Reach:
        """How far one tool got with one model. One without a class in source goes by the entry that built it."""
        model, where = conversion.model, conversion.where
        if isinstance(model, (Unknown, Plain)) or (isinstance(model, Instance) and self._has_unread_base(model)):
            message = f"The model that `{conversion.tool}` gets was not found."
            given = root_name(where.node.args[0]) if isinstance(where.node, ast.Call) and where.node.args else ""
            origins = chain(self._origins(model, where), self._assigned(given, where))
            gaps = self._imports(origins, where) or [self._gap("call", message, _NAME_IT, where)]
            gaps += self._causes([fact for fact in facts if isinstance(fact, Unloaded)], where)
            return Reach("", "", "", conversion.target, tuple(gaps))
        found = self._causes(facts, where)
        cls = original_of(model).cls if isinstance(model, Instance) else None
        if isinstance(cls, Class):
            return Reach(cls.key, cls.name, cls.dotted, conversion.target, found)
        return Reach(entry, entry_name or self._project.display(where.path), "", conversion.target, found)

    def unread_model(self, cls: Class) -> Reach | None:
        """For a class that is written like a model, but whose base class, which would say so, was not read."""
        is_unread = UNRESOLVED in cls.mro or self._imports(self._origins(cls, cls.where), cls.where)
        if not is_unread or not _looks_like_model(cls):
            return None
        gaps = self._explain(Unfollowed(cls.where, f"a base class of `{cls.name}`", _BASE), cls.where)
        return Reach(cls.key, cls.name, cls.dotted, "", tuple(gaps))

    def unfinished(self, heading: Where) -> Reach:
        """For an entry that ran out of steps before it came to any model."""
        subject = f"`{heading.piece.name}`" if heading.piece.name else "this script"
        message = f"Could not follow {subject} to its end, within the limit of steps."
        return Reach("", "", "", "", (self._gap("code", message, EXACT_ADVICE, heading),))

    def unreached(self, call: Where) -> Reach:
        """For a method's call that ships a model, in case nothing runs that method."""
        assert isinstance(call.node, ast.Call) and call.piece.parent is not None
        method = f"{call.piece.parent.name}.{call.piece.name}"
        message = f"No model was followed to this `{dotted(call.node.func)}`, as no call of `{method}` was seen."
        return Reach("", "", "", "", (self._gap("code", message, _CALL_IT, call),), shipping_calls.key_of(call.piece))

    def cut_off(self, facts: Sequence[Fact], conversions: Sequence[Conversion], heading: Where) -> tuple[Reach, ...]:
        """For an entry that stopped on its way to a call that ships a model."""
        stops = (fact for fact in facts if isinstance(fact, Unfinished))
        fatal = [fact for fact in stops if shipping_calls.cut_off(fact.where, (one.where for one in conversions))]
        return (Reach("", "", "", "", self._causes(fatal, heading)),) if fatal else ()

    def lost(self, call: Where, facts: Sequence[Fact]) -> Reach | None:
        """For a call such as `model.export()`, if nothing is known of that object."""
        assert isinstance(call.node, ast.Call) and isinstance(call.node.func, ast.Attribute)
        owner, method = call.node.func.value, call.node.func.attr
        name = dotted(owner)
        value = self._value_of(name or root_name(owner), call)
        if value is None or not self._project.is_editable(call.path):
            return None
        if not isinstance(value, (Unknown, Foreign)) and (name or not isinstance(value, External)):
            return None
        gaps = self._imports(chain(self._origins(value, call), self._assigned(name, call)), call)
        if not gaps and not isinstance(value, External):
            gaps = [self._gap("call", f"The model whose `{method}` is called was not found.", _NAME_IT, call)]
            gaps += self._causes([fact for fact in facts if isinstance(fact, (Unloaded, Unfinished))], call)
        return Reach("", "", "", "", tuple(gaps)) if gaps else None

    def _has_unread_base(self, model: Instance) -> bool:
        return not is_layer(model) and isinstance(model.cls, Class) and self.unread_model(model.cls) is not None

    def _causes(self, facts: Sequence[Fact], start: Where) -> tuple[Gap, ...]:
        """The missing imports, and a few other gaps. Code that stopped early is the likely cause of all the others."""
        causes = {fact.where.node: fact for fact in facts if isinstance(fact, Unfollowed)}.values()
        stopped: list[Unfollowed] = [fact for fact in causes if isinstance(fact, Unfinished)]
        explained = {fact: self._explain(fact, start) for fact in [*stopped, *causes][:_MOST_EXPLAINED]}
        imports = [gap for gaps in explained.values() for gap in gaps if gap.kind == "import"]
        others = [gap for fact in stopped or causes for gap in explained.get(fact, ()) if gap.kind != "import"]
        return tuple(dict.fromkeys([*imports, *others[:_MOST_TOLD]]))

    def _explain(self, fact: Unfollowed, start: Where) -> list[Gap]:
        where = fact.where
        sites = (site for one in (where, start) for site in (one, *one.callers()))
        place = next((site for site in sites if self._project.is_editable(site.path)), where)
        name = _name_at(where.node)
        value = self._value_of(name, where)
        origins = self._origins(value, where) if value else iter(())
        is_lost = isinstance(value, (Unknown, Plain)) and not isinstance(value, Opaque)
        advice = fact.advice or (_BUILD_IT if is_lost and _is_argument(value) else _VERIFY)
        inside = f" in {self._project.display(where.path)}:{where.location().start.row}" if place is not where else ""
        message = f"Could not follow {fact.what}{inside}."
        missing = self._imports(self._assigned(name, where) if is_lost else origins, place)
        return missing or [self._gap("code", message, advice, place)]

    def _imports(self, origins: Iterator[tuple[str, Where]], fallback: Where) -> list[Gap]:
        gaps: dict[str, Gap] = {}
        for name, where in origins:
            package = name.partition(".")[0]
            if package in gaps or not package.isidentifier() or self._world.library.describes(package):
                continue
            if self._project.resolve(where.frame.namespace.module, package) is None:
                place = where if self._project.is_editable(where.path) else fallback
                gaps[package] = self._gap("import", f"The import `{package}` did not resolve.", _INSTALL, place)
        return list(gaps.values())

    def _gap(self, kind: GapKind, message: str, advice: str, where: Where) -> Gap:
        return Gap(kind, message, advice, where.heading().location())

    def _value_of(self, name: str, where: Where) -> Value | None:
        """What a dotted name stands for, as far as looking it up can tell. It stops at what has no such attribute."""
        first, *rest = name.split(".")
        value = where.frame.vars.get(first) or (self._world.lookup(where.frame.namespace, first) if first else None)
        for part in rest:
            value = value.attrs.get(part, value) if isinstance(value, Instance) else value
        return None if rest and value is where.frame.receiver else value

    def _assigned(self, name: str, where: Where) -> Iterator[tuple[str, Where]]:
        """For a value that keeps no origin, such as `lib.build().eval()`: the names that its assignments start from."""
        receiver, places = where.frame.receiver, [where]
        if "." in name and isinstance(receiver, Instance) and isinstance(receiver.cls, Class):
            name, places = (
                ".".join(name.split(".")[:2]),
                [cls.where for cls in receiver.cls.mro if isinstance(cls, Class)],
            )
        for place in places:
            namespace = place.frame.namespace
            for piece in (piece for piece in place.piece.members or [place.piece] if name and piece.uses(name)):
                outer = {other.partition(".")[0] for other in piece.references.globals}
                for node in walk(piece.tree()):
                    if isinstance(node, ast.Assign) and name in map(dotted, node.targets):
                        start = (
                            self._world.lookup(namespace, root) if (root := root_name(node.value)) in outer else None
                        )
                        if isinstance(start, External):
                            yield start.name, Where(Frame(namespace, piece, {}), node.value)

    def _origins(self, value: Value, where: Where, depth: int = _DEPTH) -> Iterator[tuple[str, Where]]:
        """The qualified names without source that a value came from, each with the place that used it."""
        if isinstance(value, (External, Opaque)):
            yield value.name, value.where if isinstance(value, Opaque) else where
        elif isinstance(value, Class):
            owners = (cls for cls in value.mro if isinstance(cls, Class))
            yield from ((base.name, cls.where) for cls in owners for base in cls.bases if isinstance(base, External))
        elif depth:
            for part in _parts(value):
                yield from self._origins(part, where, depth - 1)


def _name_at(node: ast.AST) -> str:
    """The class, or the dotted name that is called or indexed."""
    while isinstance(node, (ast.Call, ast.Subscript)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.name if isinstance(node, ast.ClassDef) else dotted(node)


def _is_argument(value: Value | None) -> bool:
    """Only an argument that nobody gives, or an option, has a label."""
    return isinstance(value, Plain) and bool(value.label)


def _parts(value: Value) -> list[Value]:
    if isinstance(value, Instance):  # A stock container, such as `Sequential`, fails where its children do.
        return [value.cls] if isinstance(value.cls, Class) else list(value.attrs.values())
    if isinstance(value, OneOf):
        return [option for option, _ in value.options]
    if isinstance(value, Dict):
        return list(value.table.values())
    return list(value.content.values) if isinstance(value, Seq) else []


def _looks_like_model(cls: Class) -> bool:
    """It has a `forward`, or its constructor builds layers."""
    members = {piece.name: piece for piece in cls.piece.members} if cls.piece else {}
    if "forward" in members or "__init__" not in members:
        return "forward" in members
    constructor = members["__init__"]
    called = (name for name, is_called in constructor.references.globals.items() if is_called)
    return any(constructor.source.index.origin(name).startswith(_LAYER_MODULES) for name in called)
