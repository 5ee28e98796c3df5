"""Rule selectors: a name, a code, the start of a code such as `ML3`, or `ALL`."""

from collections.abc import Iterable, Sequence
from functools import cache

from modellint.config.errors import ConfigError, did_you_mean
from modellint.rules import Listed, index

SUPPRESSION_RULES = ("unused-suppression", "invalid-suppression")


def specificity(selector: str, code: str, name: str) -> int:
    """0 when the selector does not match the rule. Otherwise, the narrower it is the higher."""
    if selector == name:
        return len(code)
    if selector.upper() == "ALL":
        return 1
    return len(selector) if len(selector) > 1 and code.startswith(selector.upper()) else 0


@cache
def rules_matching(selector: str) -> tuple[Listed, ...]:
    return tuple(rule for rule in index() if specificity(selector, rule.code, rule.name))


def unknown_rule(selector: str) -> str:
    words = [word for rule in index() for word in (rule.name, rule.code)]
    return f"Unknown rule `{selector}`.{did_you_mean(selector, words)}"


def check_selectors(selectors: Iterable[str]) -> None:
    for selector in selectors:
        if not rules_matching(selector):
            raise ConfigError(f"{unknown_rule(selector)} `modellint rule` lists the rules.")


class Selection:
    """Layers of (select, extend-select, ignore), lowest first.

    As in Ruff, `select` starts afresh, and within a layer the narrower selector wins, or `ignore` on a tie.
    """

    def __init__(self, layers: Sequence[tuple[Sequence[str] | None, Sequence[str], Sequence[str]]]) -> None:
        self._layers = layers

    def includes(self, code: str, name: str) -> bool:
        # A file that could not be read must not pass for clean, so only `ignore` hides those findings.
        always = code.startswith("ML9") and name not in SUPPRESSION_RULES
        included = True
        for select, extend, ignore in self._layers:
            if select is not None and not always:
                included = False
            chosen = max((specificity(word, code, name) for word in (*(select or ()), *extend)), default=0)
            ignored = max((specificity(word, code, name) for word in ignore), default=0)
            if chosen or ignored:
                included = chosen > ignored
        return included
