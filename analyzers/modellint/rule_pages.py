"""The text of each rule, for `modellint rule` and for the pages under docs/rules."""

import inspect
from typing import NamedTuple

from modellint.rules import catalogue

FAMILIES = {
    "ML0": "Sizes and dtypes",
    "ML1": "Activation dispatch",
    "ML2": "Method swaps",
    "ML3": "Pickling and copying",
    "ML4": "Tracing errors",
    "ML5": "Silent miscapture",
    "ML6": "TorchScript",
    "ML7": "Paddle conversion",
    "ML8": "Toolchain calls",
    "ML9": "Problems with the input",
    "MLD": "Graph breaks and recompiles",
}


class Page(NamedTuple):
    code: str
    name: str
    family: str
    targets: tuple[str, ...]
    summary: str
    explanation: str

    def markdown(self) -> str:
        targets = ", ".join(f"`{target}`" for target in self.targets)
        facts = f"Family: {self.family}." + (f" Can break: {targets}." if targets else "")
        return "\n\n".join(filter(None, (f"# {self.name} ({self.code})", self.summary, facts, self.explanation))) + "\n"


def pages() -> list[Page]:
    found = []
    for rule in catalogue():
        summary, _, explanation = (inspect.getdoc(rule) or "").partition("\n\n")
        family = FAMILIES[rule.code[:3]]
        found.append(Page(rule.code, rule.name, family, tuple(rule.targets), " ".join(summary.split()), explanation))
    return found
