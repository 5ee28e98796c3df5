"""Which rules an error's text belongs to. A rule's page quotes its errors, so there is no second list to keep."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

from modellint.rule_pages import Page, pages

_MOST_WORDS = 600
_SHARE = 0.8
"""How much of a quote's fixed wording an error must have. The rest allows for other versions and operators."""
_WORD = re.compile(r"[^\W\d]\w*")
_KIND = re.compile(r"(\w*(?:Error|Exception|Warning)|Unsupported|GuardOn\w+): ")
_PROSE = re.compile(r"(?:[A-Za-z'()]+[:.,]? ){3}")
_NAMES = re.compile(r"(?<!\w)'[^']*'|\"[^\"]*\"|<[^>]*>|\[[^\]]*\]|\S*\w[._]\w\S*|\w+\(\)")
"""What differs from one model to the next."""
_STAND_INS = frozenset(("proxy", "symint"))
"""They turn an everyday TypeError into a tracer's, so they are needed even in quotation marks."""
_EVERYDAY = re.compile(r"object has no attribute|^KeyError|is not defined$|required positional|operand|unexpected key")


class Quote(NamedTuple):
    text: str
    kind: str
    words: list[str]
    fixed: list[str]


class Match(NamedTuple):
    page: Page
    quote: str
    strength: float
    """About how many words agree."""

    @property
    def is_everyday(self) -> bool:
        """Any typo raises this too. It supports a finding on the right line, and is no evidence by itself."""
        return bool(_EVERYDAY.search(self.quote)) and _STAND_INS.isdisjoint(_words(self.quote))


def matching(error: str, *, fragment: bool = False) -> list[Match]:
    """The best first. With `fragment`, a few words out of an error are enough."""
    words = _words(error)[:_MOST_WORDS]
    found = []
    for page, own in _quotes():
        strengths = [((fragment and _holds(quote, words)) or _strength(quote, words), quote.text) for quote in own]
        strength, text = max(strengths, default=(0, ""))
        if strength:
            found.append(Match(page, text, strength))
    return sorted(found, key=lambda match: -match.strength)


def quotes(page: Page) -> Iterator[Quote]:
    """Code spans that start with an exception's name, or that read as a sentence."""
    prose = re.sub(r"```.*?```", "", page.explanation, flags=re.DOTALL)
    for span in re.findall(r"`([^`]+)`", prose):
        text = " ".join(span.split())
        kind = _KIND.match(text)
        if kind or (_PROSE.search(text + " ") and not _is_code(text)):
            message = text[kind.end() :] if kind else text
            yield Quote(text, kind[1].lower() if kind else "", _words(message), _words(_NAMES.sub(" ", message)))


@cache
def _quotes() -> list[tuple[Page, list[Quote]]]:
    return [(page, list(quotes(page))) for page in pages() if page.targets]


def _is_code(text: str) -> bool:
    try:
        compile(f"{text} pass" if text.endswith(":") else text, "", "exec")
    except SyntaxError:
        return text.startswith("modellint ")
    return True


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _strength(quote: Quote, words: list[str]) -> float:
    present = set(words)
    needed = quote.fixed if len(quote.fixed) > 2 else [quote.kind, *quote.words]
    if sum(word in present for word in needed) < _SHARE * len(needed) or (_STAND_INS & set(quote.words)) - present:
        return 0
    if _shared(needed, words) < _SHARE * len(needed):
        return 0
    agreed = _shared(quote.words, words)
    return agreed + agreed / max(len(quote.words), 1) + (quote.kind in present) / 2


def _holds(quote: Quote, words: list[str]) -> float:
    """Quotes that have all the words are equals, so the catalogue's order holds, and that starts with common rules."""
    whole = f" {' '.join([quote.kind, *quote.words])} "
    return _MOST_WORDS if words and f" {' '.join(words)} " in whole else 0


def _shared(quoted: list[str], words: list[str]) -> int:
    """How many words agree, in order and close together."""
    starts = [at for at, word in enumerate(words) if word in quoted[:3]][:40]
    matchers = (SequenceMatcher(None, quoted, words[at : at + 2 * len(quoted) + 6], autojunk=False) for at in starts)
    return max((sum(block.size for block in one.get_matching_blocks()) for one in matchers), default=0)
