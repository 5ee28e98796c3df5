"""The downstream operations that a finding can break."""

from modellint.tools import TOOLS

TARGETS: dict[str, str] = {name: tool.operation for name, tool in TOOLS.items()}


def in_order(targets: "set[str] | frozenset[str] | tuple[str, ...]") -> tuple[str, ...]:
    """The given targets in the order that every output uses."""
    return tuple(target for target in TARGETS if target in targets)
