"""Short scripts that share a prelude. Each file in scripts/ holds many, and each becomes a labelled case.

A line `# --- name` starts a script: module-level code up to an optional `# then`, and the body of `scenario()`.
`# --- name: ML201 fixable` also gives the rule that must report it, and says that its fix must repair it.
A `# breaks:` label in the prelude holds only for broken scripts, and `# target: fx` fills in its `{target}`.
"""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from tests.proofs.labels import BREAKS, ENTRY, Case, parse

HEADER = re.compile(r"^# --- ([\w-]+)(?:: (ML\d+)( fixable)?)?\n", re.MULTILINE)


class Variant(NamedTuple):
    case: Case
    code: str | None
    fixable: bool


def variants():
    found = []
    for path in sorted(Path(__file__).with_name("scripts").glob("*.txt")):
        prelude, *rest = HEADER.split(path.read_text("utf-8"))
        for name, code, fixable, body in zip(*[iter(rest)] * 4):
            labels = "".join(re.findall(r"^# (?:passes|needs):.*\n", body, re.MULTILINE))
            body = re.sub(r"^# (?:passes|needs):.*\n", "", body, flags=re.MULTILINE).strip("\n")
            target = "".join(re.findall(r"^# target: (\w+)", body, re.MULTILINE))
            definitions, _, body = body.rpartition("# then\n")
            shared = prelude.replace("{target}", target) if code else BREAKS.sub("", prelude)
            text = f"{labels}{shared}{definitions}\ndef scenario():\n{textwrap.indent(body, '    ')}\n"
            found.append(Variant(parse(f"{path.stem}/{name}", {ENTRY: text}), code, bool(fixable)))
    return found
