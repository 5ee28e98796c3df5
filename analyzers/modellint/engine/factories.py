"""A model zoo has dozens of factories a file, which mostly differ in sizes. Those that are left out are a gap."""

import ast
from functools import cache

from modellint.engine.results import EntryResult, Reach
from modellint.findings import Gap
from modellint.interpreter import Frame, Namespace, Where
from modellint.interpreter.limits import Limits
from modellint.models.events import EVIDENCE
from modellint.syntax import Piece
from modellint.syntax.nodes import walk

_ADVICE = "`modellint report` evaluates every one, and so does `--exact`."


class Sampler:
    """The more steps the functions of a file have used, the more the next one must add."""

    def __init__(self, limits: Limits, count: int) -> None:
        self._limits = limits
        self._is_small = count <= limits.few_factories
        self._seen: set[object] = set()
        self._classes: set[str] = set()
        self.steps = 0

    def admits(self, piece: Piece) -> bool:
        """One that returns nothing is a script. It always counts, as does one with a lambda or a target call."""
        references = piece.references
        is_factory = ast.Return in references.kinds and ast.Lambda not in references.kinds
        if not is_factory or not _target_names().isdisjoint(references.callees):
            return True
        bindings = piece.source.bindings
        classes = {name for name in references.globals if any(one.kind == "class" for one in bindings.get(name, ()))}
        if not classes <= self._classes:  # Left out, a block would be judged as a model of its own.
            self._classes |= classes
            return True
        if self._is_small:
            return self.steps < self._limits.few_factories_steps
        if self.steps >= self._limits.new_factory_steps:
            return False
        features = {*references.globals, *_options(piece)}
        is_new = not features <= self._seen
        self._seen |= features
        return is_new or self.steps < self._limits.any_factory_steps


def _options(piece: Piece) -> list[tuple[str | None, object]]:
    """The keywords that it passes, each with its value unless that is a number."""
    keywords = [node for node in walk(piece.tree()) if isinstance(node, ast.keyword)]
    values = [one.value.value if isinstance(one.value, ast.Constant) else None for one in keywords]
    return [(one.arg, value if isinstance(value, (str, bool)) else None) for one, value in zip(keywords, values)]


@cache
def _target_names() -> set[str]:
    return {name.rpartition(".")[2] for name in EVIDENCE} - {"deepcopy", "create_model"}


def left_out(namespace: Namespace, skipped: list[Piece]) -> list[Reach]:
    first = Where(Frame(namespace, skipped[0], {}), skipped[0].tree()[0]).heading()
    gap = Gap("code", f"Left out {_listed(skipped)}, as there are many.", _ADVICE, first.location())
    return [Reach(f"{piece.source.path}:{piece.name}", piece.name, "", "", (gap,)) for piece in skipped]


def with_gap(entry: EntryResult, skipped: list[Piece]) -> EntryResult:
    """The verdict of a class is that of the factories that build it, so it does not cover the others."""
    reason = f"{_listed(skipped)}. {_ADVICE}"
    judgements = [judgement._replace(unknown=(*judgement.unknown, reason)) for judgement in entry.judgements]
    is_factory = entry.kind == "function" and not any(judgement.real for judgement in judgements)
    return entry._replace(judgements=tuple(judgements)) if is_factory else entry


def _listed(skipped: list[Piece]) -> str:
    more = f" and {len(skipped) - 1:,} more" if len(skipped) > 1 else ""
    return f"the model factory `{skipped[0].name}`{more}"
