"""Counts of agreement, printed as the Markdown tables of docs/accuracy.md."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

WIDEST_SPAN = 8
"""A finding that underlines more lines than this stands only for its first."""

Line = tuple[str, int]


def lines_of(place: dict[str, Any]) -> set[Line]:
    first, last = place["location"]["row"], place["end_location"]["row"]
    return {(place["filename"], row) for row in range(first, last + 1 if last - first < WIDEST_SPAN else first + 1)}


def serious(findings: list[dict[str, Any]], target: str) -> list[dict[str, Any]]:
    return [finding for finding in findings if finding["severity"] != "info" and target in finding["targets"]]


def print_table(heading: str, tallies: Mapping[str, Counter[str]], passes: str) -> None:
    print(f"\n| {heading} | Real failures | Caught | {passes} | False alarms |\n|---|---:|---:|---:|---:|")
    for name, tally in {**tallies, "**all**": sum(tallies.values(), Counter())}.items():
        failures = tally["caught"] + tally["missed"]
        share = f" ({tally['caught'] / failures:.0%})" if failures else ""
        clean = tally["quiet"] + tally["false alarm"]
        print(f"| {name} | {failures} | {tally['caught']}{share} | {clean:,} | {tally['false alarm']} |")
    print()
