"""The table of `modellint report`, for a terminal, as Markdown and as JSON."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile, zip_longest

from modellint.checker import Outcome
from modellint.checker.verdicts import plural, status, verdict_parts, verdict_text
from modellint.cli.formats.records import dump, place_fields
from modellint.cli.places import Places
from modellint.cli.terminal import Style, plain, screen_width
from modellint.findings import Location, Model, Verdict
from modellint.targets import in_order
from modellint.tools import TOOLS

_ROLES = {"clear": "good", "unknown": "info", "silent": "warning", "blocked": "error"}
_MOST_ROUTES = 10
"""Above this many models, the totals say more than a sentence for each."""
_MOST_REASONS = 3
_GAP = 2
_NOT_JUDGED = "-"


def listed_models(outcome: Outcome, *, everything: bool = False) -> list[Model]:
    """By place. A module that is only used inside other models is left out, unless it is asked for."""
    named = {path for project in outcome.projects if project.config.settings.models for path in project.reported}
    models = sorted(outcome.analysis.models, key=lambda model: (model.location, model.name))
    return [model for model in models if everything or not model.is_child or model.location.filename in named]


class Readiness:
    def __init__(self, models: Sequence[Model], hidden: int, places: Places) -> None:
        self._every_model = models
        self._models = _once_each(_told_apart(models))
        self._hidden = hidden
        self._places = places
        self._targets = in_order({verdict.target for model in models for verdict in model.verdicts})

    def as_json(self) -> str:
        return dump(
            [
                {
                    "name": model.name,
                    "kind": model.kind,
                    "child": model.is_child,
                    **place_fields(self._places.of(model.location)),
                    "verdicts": {verdict.target: _record(verdict) for verdict in model.verdicts},
                }
                for model in self._every_model
            ]
        )

    def as_markdown(self) -> str:
        rows = [["Model", "Defined at", *self._targets], ["---"] * (len(self._targets) + 2)]
        for model in self._models:
            cells = [verdict_text(verdict, fixes=True) if verdict else _NOT_JUDGED for verdict in self._row(model)]
            rows.append([_code(model.name), _code(self._where(model)), *cells])
        blocks = ["\n".join(f"| {' | '.join(row)} |" for row in rows)] if self._models else []
        for title, items in self._sections():
            blocks.append(f"**{title}**\n\n" + "\n".join(f"- {_code(head)}: {_markdown(body)}" for head, body in items))
        return "\n\n".join([*blocks, *self._closing()]) + "\n"

    def as_text(self, style: Style, width: int | None) -> str:
        """The roomiest layout that fits `width`: a line for each model, a few lines, or a list."""
        blocks = []
        if self._models:
            tables = (self._table(style, stacked) for stacked in (False, True))
            blocks.append(
                next((text for text, needed in tables if needed <= (width or needed)), "")
                or self._list(style, width or 0)
            )
        for title, items in self._sections():
            blocks.append("\n  ".join([style(title, "strong"), *(plain(f"{head}: {body}") for head, body in items)]))
        return "\n\n".join([*blocks, *self._closing()]) + "\n"

    def _table(self, style: Style, stacked: bool) -> tuple[str, int]:
        """The table, and how wide it is."""
        labels = ("model",) if stacked else ("model", "defined at")
        rows = [[(header, "strong") for header in (*labels, *self._targets)]]
        for model in self._models:
            name, where = (plain(model.name), ""), (plain(self._where(model)), "dim")
            columns = [[name, where]] if stacked else [[name], [where]]
            columns += [_cell(verdict, stacked) for verdict in self._row(model)]
            rows += map(list, zip_longest(*columns, fillvalue=("", "")))
        widths = [max(screen_width(text) for text, _ in column) + _GAP for column in zip(*rows)]
        lines = (
            "".join(style(text, role) + " " * (room - screen_width(text)) for (text, role), room in zip(row, widths))
            for row in rows
        )
        return "\n".join(line.rstrip() for line in lines), sum(widths) - _GAP

    def _list(self, style: Style, room: int) -> str:
        lines = []
        for model in self._models:
            lines.append(f"{style(plain(model.name), 'strong')}  {style(plain(self._where(model)), 'dim')}")
            width = max(map(len, self._targets), default=0)
            for one in model.verdicts:
                cell = _cell(one, len(verdict_text(one, fixes=True)) + width + 2 * _GAP > room)
                lines += (
                    f"  {name:{width}}  {style(*part)}" for name, part in zip([one.target, *[""] * len(cell)], cell)
                )
        return "\n".join(lines)

    def _row(self, model: Model) -> list[Verdict | None]:
        by_target = {verdict.target: verdict for verdict in model.verdicts}
        return [by_target.get(target) for target in self._targets]

    def _where(self, model: Model) -> str:
        return self._places.label(model.location, short=True).rpartition(":")[0]

    def _sections(self) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        if len(self._models) > _MOST_ROUTES:
            yield "Totals", [(target, self._total(target)) for target in self._targets]
        elif routes := [(model.name, _routes(model)) for model in self._models if any(map(_changes, _ways(model)))]:
            yield "Cheapest route first", routes
        if unknown := [(model.name, reason) for model in self._models for reason in _reasons(model)]:
            yield "Not followed, so there may be more to mend", unknown

    def _total(self, target: str) -> str:
        states = [status(verdict) for model in self._models for verdict in model.verdicts if verdict.target == target]
        counts = ", ".join(f"{states.count(state):,} {state}" for state in _ROLES if state in states)
        return f"{counts} of {plural(len(states), 'model')}"

    def _closing(self) -> list[str]:
        lines = [] if self._models else ["No models were found."]
        worst = [verdict for model in self._models for verdict in model.verdicts if _changes(verdict)]
        if worst:
            target = max(worst, key=lambda one: (not TOOLS[one.target].deprecated, _changes(one))).target
            lines.append(f"`modellint check --target {target}` shows the lines for one target.")
        if kinds := {model.kind for model in self._models if any(verdict.unknown for verdict in model.verdicts)}:
            what = "SCRIPT" if kinds == {"script"} else "--deployment NAME" if kinds == {"deployment"} else "FILE:MODEL"
            lines.append(f"`modellint verify {what}` runs the real tools, and so settles what was not followed.")
        if self._hidden:
            lines.append(f"`--all` adds {plural(self._hidden, 'module')} used only inside other models.")
        return ["\n".join(lines)] if lines else []


def _told_apart(models: Sequence[Model]) -> list[Model]:
    """Namesakes get as much of their module's name as differs, or else their row."""
    paths: dict[str, list[str]] = {}
    for model in models:
        paths.setdefault(model.name, []).append(model.location.filename)

    def name(model: Model) -> str:
        path, others = model.location.filename, paths[model.name]
        columns = zip(*(other.split(os.sep) for other in others))
        shared = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, columns))
        return ".".join(
            [*os.path.splitext(path)[0].split(os.sep)[shared:], model.name]
        ) + f":{model.location.start.row}" * (others.count(path) > 1)

    return [model._replace(name=name(model)) for model in models]


def _once_each(models: list[Model]) -> list[Model]:
    """A class's row says nothing new when one of its factories has the same verdicts. A lone factory joins it."""
    factories: dict[Location | None, list[Model]] = {}
    for model in models:
        factories.setdefault(model.builds, []).append(model)
    rows = dict(zip(models, models))
    for model in models:
        own = factories.get(model.location, []) if model.kind == "class" else []
        if not any(factory.verdicts == model.verdicts for factory in own):
            continue
        if len(own) == 1:
            rows[model] = model._replace(name=f"{model.name} ({own[0].name})")
        del rows[own[0] if len(own) == 1 else model]
    return list(rows.values())


def _cell(verdict: Verdict | None, stacked: bool) -> list[tuple[str, str]]:
    """Its lines, each with a style."""
    if verdict is None:
        return [(_NOT_JUDGED, "dim")]
    lines = verdict_parts(verdict) if stacked else [verdict_text(verdict, fixes=True)]
    role = "warning" if verdict.breaks and not verdict.blockers else _ROLES[status(verdict)]
    return [(line, role) for line in lines]


def _record(verdict: Verdict) -> dict[str, object]:
    counts = {key: value for key, value in verdict._asdict().items() if key not in ("target", "places")}
    return {"status": status(verdict), "text": verdict_text(verdict), **counts}


def _changes(verdict: Verdict) -> int:
    return verdict.blockers + verdict.silent


def _ways(model: Model) -> list[Verdict]:
    return [verdict for verdict in model.verdicts if TOOLS[verdict.target].ships]


def _routes(model: Model) -> str:
    """`export needs no change; fx needs 7 changes (3 have a fix)`, and then the same for deprecated tools."""
    current, old = ([one for one in _ways(model) if TOOLS[one.target].deprecated is side] for side in (False, True))
    return "; ".join(filter(None, (_costs(current), _costs(old) and f"deprecated by torch: {_costs(old)}")))


def _costs(verdicts: list[Verdict]) -> str:
    clear = [verdict.target for verdict in verdicts if status(verdict) == "clear"]
    parts = [f"{', '.join(clear)} {'needs' if len(clear) == 1 else 'need'} no change"] if clear else []
    for verdict in sorted(filter(_changes, verdicts), key=lambda one: (_changes(one) - one.fixable, _changes(one))):
        fixes = f" ({verdict.fixable} {'has' if verdict.fixable == 1 else 'have'} a fix)" if verdict.fixable else ""
        at_least = "at least " if verdict.unknown else ""
        parts.append(f"{verdict.target} needs {at_least}{plural(_changes(verdict), 'change')}{fixes}")
    return "; ".join(parts)


def _reasons(model: Model) -> list[str]:
    targets: dict[str, list[str]] = {}
    for verdict in model.verdicts:
        for reason in verdict.unknown:
            targets.setdefault(reason, []).append(verdict.target)
    listed = [f"[{', '.join(names)}] {reason}" for reason, names in targets.items()]
    more = [f"and {len(listed) - _MOST_REASONS} more"] if len(listed) > _MOST_REASONS else []
    return listed[:_MOST_REASONS] + more


def _code(text: str) -> str:
    """A code span where that is safe in a table cell, or else escaped text."""
    return _markdown(text) if re.search(r"[`|<\\\[]", plain(text)) else f"`{plain(text)}`"


def _markdown(text: str) -> str:
    """Text that makes no markup, link, mention or HTML. Plain code spans are kept."""
    parts = re.split(r"(`[\w.() ]+`)", plain(text))
    parts[::2] = [re.sub(r"[\\`*_\[\]|~$!#]", r"\\\g<0>", _entities(part)) for part in parts[::2]]
    return "".join(parts)


def _entities(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"@|:(?=//)|(?<=www)(?=\.)", r"\g<0>&zwj;", text)
