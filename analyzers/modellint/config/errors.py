"""Mistakes in what the user asked for."""

from collections.abc import Iterable


class ConfigError(Exception):
    """A bad option, configuration file or baseline. The message is ready to show."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the closest choice, with a leading space, or nothing when none is close."""
    import difflib

    spelled = {choice.lower().replace("_", "-"): choice for choice in sorted(choices)}
    word = word.lower().replace("_", "-")
    close = difflib.get_close_matches(word, spelled, n=1) or [choice for choice in spelled if word and word in choice]
    return f" Did you mean `{spelled[close[0]]}`?" if close else ""
