"""How much a run followed, and what would let it follow the rest."""

from collections.abc import Iterator

from modellint.checker.verdicts import coverage_text, listed
from modellint.cli.places import Places
from modellint.cli.terminal import Style, plain
from modellint.findings import Coverage

_MOST_GAPS = 3


def render(coverage: Coverage, places: Places, style: Style, *, failing: bool) -> str:
    """Gaps that fail the run are all listed."""
    return "".join(line + "\n" for line in _lines(coverage, places, style, failing))


def _lines(coverage: Coverage, places: Places, style: Style, failing: bool) -> Iterator[str]:
    if not coverage.gaps:
        yield coverage_text(coverage)
        return
    consequence = "This fails the run (`fail-on-unknown`):" if failing else "There may be more to find:"
    yield f"{coverage_text(coverage)} {style(consequence, 'error' if failing else 'warning')}"
    others = [gap for gap in coverage.gaps if gap.kind in ("call", "code")]
    hidden = set() if failing or len(others) <= _MOST_GAPS + 1 else set(others[_MOST_GAPS:])
    by_advice: dict[str, list[str]] = {}
    for gap in coverage.gaps:
        if gap not in hidden:
            place = f"{places.label(gap.location, short=True)}: " if gap.location else ""
            models = style(plain(f" ({listed(gap.models)})"), "dim") if gap.models else ""
            by_advice.setdefault(gap.advice, []).append(f"  {plain(place + gap.message)}{models}")
    for advice, lines in by_advice.items():
        yield from lines
        yield f"    {style('help:', 'accent')} {plain(advice)}"
    if hidden:
        yield f"  and {len(hidden):,} more places, which `--fail-on-unknown` lists."
