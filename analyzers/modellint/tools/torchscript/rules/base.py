"""What the TorchScript rules share: each is a table from the compiler's reasons to a message and advice."""

import re
from typing import ClassVar

from modellint.findings import Fix
from modellint.interpreter import Where, shorten
from modellint.lint.editor import Editor, NoFix
from modellint.lint.rule import Report, Rule, Run
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.torchscript.fixes.declarations import make_flag_final

Reasons = dict[str, tuple[str, str]]
_UNKNOWN_TYPE = re.compile(r"(?<=[\[ ])Any(?=[\], ])")
_POSSIBLE = ("omitted-tensor", "number-given-tensor", "lazy-layer")
_SILENT = ("or-gives-bool", "tensor-made-number")
_WHEN_CALLED = (*_SILENT, "omitted-tensor", "number-given-tensor", "parametrized", "input-type")
_ROLES = {
    "called": "called here", "decided": "decided here", "declared": "declared here", "defined": "defined here",
    "returned": "the other return",
    "set": "its type is set here", "stored": "stored here", "tested": "tested here", "used": "used here",
}  # fmt: skip


class ScriptRule(Rule[Rejected]):
    targets: ClassVar[tuple[str, ...]] = ("script",)
    fact = Rejected
    reasons: ClassVar[Reasons]
    """Both texts are formatted with the fact's words, and with `text`, its source."""

    def check(self, fact: Rejected, run: Run) -> Report | None:
        return report(fact, self.reasons) if fact.reason in self.reasons else None

    def fix(self, fact: Rejected, run: Run, editor: Editor) -> Fix | None:
        """Mend the line itself if the rule can, or else keep its dead branch from being compiled."""
        try:
            own = self.mend(fact, editor) if editor.where is fact.where else None
        except NoFix:
            own = None
        return own or (fact.flag and make_flag_final(fact.flag, Editor(editor.where)))

    def mend(self, fact: Rejected, editor: Editor) -> Fix | None:
        return None


def report(fact: Rejected, reasons: Reasons) -> Report:
    words = {"text": shorten(fact.where.text, 40)} | {
        name: _UNKNOWN_TYPE.sub("...", word) for name, word in fact.words.items()
    }
    message, advice = (text.format(**words) for text in reasons[fact.reason])
    if fact.reason not in _WHEN_CALLED:
        message = f"TorchScript stops here: {message}"
    causes = [(Where(where.frame, where.node), _ROLES[role]) for role, where in fact.causes.items()]
    if fact.flag is not None:
        message += f" It compiles the branch that `self.{fact.flag.name}` switches off, too."
        advice += f"; or declare `{fact.flag.name}: torch.jit.Final[bool]` in the class"
    return Report(
        message, causes=causes, advice=advice, possible=fact.reason in _POSSIBLE, silent=fact.reason in _SILENT
    )
