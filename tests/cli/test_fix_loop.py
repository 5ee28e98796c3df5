"""The loop that `check --fix`, `verify --fix` and the editor share."""

import pytest

from modellint.checker.fixing import settle
from modellint.findings import Edit, Finding, Fix, Location, Position


def settled(texts, rewrites, together=False):
    """Each character in `rewrites` is a finding. A text with `!` is refused."""
    asked = []

    def find():
        for path, text in texts.items():
            for column, character in enumerate(text, 1):
                if character in rewrites:
                    span = Position(1, column), Position(1, column + 1)
                    fix = Fix("safe", "", (Edit(rewrites[character], *span),))
                    yield Finding("ML301", "", "warning", character, (), False, Location(path, *span), fix=fix)

    def accept(applied):
        asked.append(list(applied))
        if any("!" in change.text for change in applied.values()):
            return "bad"
        texts.update({path: change.text for path, change in applied.items()})
        return ""

    return settle(find, texts.get, accept, unsafe=False, together=together), asked


@pytest.mark.parametrize("together", [False, True])
def test_only_the_fix_that_is_objected_to_is_dropped(together):
    texts = {"one": "aaxa", "two": "a"}
    result, asked = settled(texts, {"a": "b", "b": "c", "x": "!"}, together)
    assert texts == {"one": "ccxc", "two": "c"}
    assert {finding.message for finding, objection in result.attempts if objection} == {"x"}
    assert (asked[0], result.restless) == (["one", "two"] if together else ["one"], {})


@pytest.mark.parametrize("rewrites", [{"a": "a"}, {"a": "b", "b": "a"}, {"a": "ab"}], ids=["idle", "circle", "endless"])
def test_a_file_that_does_not_settle_is_named_and_the_others_are_fixed(rewrites):
    texts = {"one": "a", "two": "y"}
    result, _ = settled(texts, {**rewrites, "y": "z"})
    assert (list(result.restless), texts["two"]) == (["one"], "z")
