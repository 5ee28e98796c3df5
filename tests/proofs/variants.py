"""Reads the text files under tests/tools, in which many small programs share one template.

A file opens with its template, or else uses `template.txt` beside it. A line `== name | key: value | ...` starts a
program, whose lines fill `$body`; those after a line `-- key` fill `$key`, as does a value in the heading. A `-- key`
section of the template is a default, and any other slot is empty. A slot alone on its line indents what fills it.

The programs carry the labels of `labels.py`. The keys `passes` and `needs` are those labels too, and the tests read
`code`, the rule that must report the program, and `fix`, what they expect of its fix.
"""

import re
import textwrap
from dataclasses import replace
from typing import NamedTuple

import pytest

from tests.proofs.labels import ENTRY, Case, parse

_SLOT = re.compile(r"^( *)\$(\w+)\n|\$(\w+)", re.MULTILINE)


class Variant(NamedTuple):
    case: Case
    code: str
    fix: str


def read(*paths):
    return [variant for path in paths for variant in _variants(path)]


def each(variants):
    return pytest.mark.parametrize("variant", variants, ids=lambda variant: variant.case.name.replace(" ", "_"))


def _variants(path):
    preamble, *blocks = re.split(r"^==(?= |$)", path.read_text("utf-8"), flags=re.MULTILINE)
    defaults = _sections(preamble or path.with_name("template.txt").read_text("utf-8"))
    template = defaults.pop("body") + "\n"
    for block in blocks:
        heading, _, lines = block.partition("\n")
        name, *settings = (part.strip() for part in heading.split("|"))
        slots = defaults | _sections(lines) | dict(setting.split(": ") for setting in settings)
        name = name or " ".join(slots["body"].split())[:70]
        case = parse(f"{path.stem}/{name}", {ENTRY: _filled(template, slots)})
        passes, needs = (frozenset(slots.get(key, "").split()) for key in ("passes", "needs"))
        case = replace(case, passes=case.passes | passes, needs=case.needs | needs)
        yield Variant(case, slots.get("code", ""), slots.get("fix", ""))


def _sections(text):
    body, *rest = re.split(r"^-- (\w+)\n", text, flags=re.MULTILINE)
    return {key: lines.strip("\n") for key, lines in [("body", body), *zip(rest[::2], rest[1::2])]}


def _filled(template, slots):
    def fill(match):
        text = slots.get(match[2] or match[3], "")
        return text if match[3] else text and textwrap.indent(text, match[1]) + "\n"

    return _SLOT.sub(fill, template)
