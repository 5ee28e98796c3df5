"""Labelled programs: the files in tests/cases and the examples in the rules' docstrings.

`# breaks: fx` marks a line that makes a target fail, `# passes: pickle` lists targets that work, and
`# needs: ppq torch==1.10.2` names tools or versions. A program defines either `build()`, which returns a
model and a list of input tuples, or `scenario()`, which raises when broken.
"""

import inspect
import re
from dataclasses import dataclass, replace
from pathlib import Path

CASES = Path(__file__).parents[1] / "cases"
ENTRY = "main.py"

BREAKS = re.compile(r"[ \t]*# breaks: (.*)$", re.MULTILINE)
PASSES = re.compile(r"^# passes:(.*)$", re.MULTILINE)
NEEDS = re.compile(r"^# needs:(.*)$", re.MULTILINE)
HELPER_FILE = re.compile(r"# (?:file: )?(\w+\.py)\n")


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    files: dict[str, str]
    """Text by file name, with nothing left that tells the answer."""
    breaks: dict[str, set[tuple[str, int]]]
    """The file name and line of each cause, by target."""
    passes: frozenset[str]
    needs: frozenset[str]

    @property
    def is_scenario(self):
        return "def scenario(" in self.files[ENTRY]

    @property
    def framework(self):
        text = "\n".join(self.files.values())
        return "paddle" if re.search(r"^(import|from) paddle", text, re.MULTILINE) else "torch"

    @property
    def targets(self):
        return sorted({*self.breaks, *self.passes})

    def write(self, folder):
        folder.mkdir(parents=True)
        for name, text in self.files.items():
            (folder / name).write_text(text, "utf-8")
        return folder

    def reread(self, folder):
        """This case as it now stands in `folder`."""
        return replace(self, files={name: (folder / name).read_text("utf-8") for name in self.files})


def parse(name, files):
    breaks = {}
    for file, text in files.items():
        for row, line in enumerate(text.split("\n"), 1):
            if match := BREAKS.search(line):
                for target in _words(match[1]):
                    breaks.setdefault(target, set()).add((file, row))
    passes, needs = (_words(" ".join(header.findall(files[ENTRY]))) for header in (PASSES, NEEDS))
    return Case(name, {file: _unlabelled(text) for file, text in files.items()}, breaks, passes, needs)


def stored_cases():
    """Each file under tests/cases, or each folder that has a main.py."""
    cases = []
    for path in sorted(CASES.rglob("*.py")):
        if path.name == ENTRY:
            files = {file.name: file.read_text("utf-8") for file in sorted(path.parent.glob("*.py"))}
            cases.append(parse(path.parent.relative_to(CASES).as_posix(), files))
        elif not (path.parent / ENTRY).exists():
            cases.append(parse(path.relative_to(CASES).with_suffix("").as_posix(), {ENTRY: path.read_text("utf-8")}))
    return cases


def documented_cases(rule, heading):
    """The programs under one heading of a rule's docstring. A block that opens with `# name.py` is a helper file."""
    section = re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", inspect.getdoc(rule) or "", re.MULTILINE | re.DOTALL)
    blocks = re.findall(r"^```python\n(.*?)^```", section[1] if section else "", re.MULTILINE | re.DOTALL)
    named = [(match[1] if (match := HELPER_FILE.match(block)) else ENTRY, block) for block in blocks]
    helpers = {name: block for name, block in named if name != ENTRY}
    return [parse(f"{rule.code} {heading}", {ENTRY: block, **helpers}) for name, block in named if name == ENTRY]


def _unlabelled(source):
    """The source without its labels and docstring, line numbers unchanged."""
    source = NEEDS.sub("", PASSES.sub("", BREAKS.sub("", source)))
    return re.sub(r'\A""".*?"""', lambda match: "\n" * match[0].count("\n"), source, count=1, flags=re.DOTALL)


def _words(text):
    return frozenset(text.replace(",", " ").split())
