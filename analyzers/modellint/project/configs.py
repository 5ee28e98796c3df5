"""YAML, JSON and TOML as plain data with positions. Nothing is constructed: a tag that is not YAML's own is kept."""

import json
import re
import tomllib
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, NamedTuple

MOST_CHARACTERS = 300_000
"""A larger file is data, such as a vocabulary, rather than the description of a model."""
DEEPEST = 100
_STANDARD = "tag:yaml.org,2002:"
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_FIRST_WORD = re.compile(r"\S*")


class BadConfig(Exception):
    """The message says why, and completes "as ..."."""


class Entry(NamedTuple):
    """A scalar, a list of entries or a dict of them. An alias is the very entry that it names."""

    value: Any
    start: int = 0
    end: int = 0
    """Equal to `start` where the position is not known."""
    tag: str = ""


@lru_cache(maxsize=256)
def parse(text: str, syntax: str) -> Entry:
    """`syntax` is `yaml`, `json` or `toml`. Results are shared, so never change one. Raises BadConfig."""
    if len(text) > MOST_CHARACTERS:
        raise BadConfig(f"it has more than {MOST_CHARACTERS:,} characters")
    try:
        return _PARSERS[syntax](text)
    except RecursionError:
        raise BadConfig("it is nested too deeply") from None
    except ValueError as error:
        raise BadConfig(f"it is not valid {syntax.upper()} ({error})") from None


def _descend(depth: int) -> int:
    if depth >= DEEPEST:
        raise RecursionError
    return depth + 1


def _json(text: str) -> Entry:
    """The strings of the result come in the order of the text, which gives their positions."""
    data, spans = json.loads(text, object_pairs_hook=tuple), (match.span() for match in _JSON_STRING.finditer(text))

    def entry(part: Any, depth: int) -> Entry:
        if isinstance(part, tuple):
            return Entry({entry(key, depth).value: entry(item, _descend(depth)) for key, item in part})
        if isinstance(part, list):
            return Entry([entry(item, _descend(depth)) for item in part])
        return Entry(part, *next(spans)) if isinstance(part, str) else Entry(part)

    return entry(data, 0)


def _toml(text: str) -> Entry:
    def entry(part: Any, depth: int) -> Entry:
        if isinstance(part, dict):
            return Entry({key: entry(item, _descend(depth)) for key, item in part.items()})
        if isinstance(part, list):
            return Entry([entry(item, _descend(depth)) for item in part])
        return Entry(part) if isinstance(part, (str, int, float)) else Entry(str(part), tag="timestamp")

    return entry(tomllib.loads(text), 0)


def _yaml(text: str) -> Entry:
    import yaml

    class Loader(yaml.SafeLoader):
        def fetch_flow_collection_start(self, kind: Any) -> None:
            """Each open bracket slows the scanner down."""
            _descend(self.flow_level)
            super().fetch_flow_collection_start(kind)

    scalars, done = yaml.constructor.SafeConstructor(), dict[int, Entry]()

    def entry(node: Any, depth: int) -> Entry:
        if id(node) not in done:
            done[id(node)] = convert(node, _descend(depth))
        return done[id(node)]

    def convert(node: Any, depth: int) -> Entry:
        kind, start = node.tag.removeprefix(_STANDARD), node.start_mark.index
        value: Any = node.value
        if isinstance(node, yaml.MappingNode):
            value = mapping(node, depth)
        elif isinstance(node, yaml.SequenceNode):
            value = [entry(item, depth) for item in value]
        elif kind in ("null", "bool", "int", "float"):
            value = getattr(scalars, f"construct_yaml_{kind}")(node)
        if kind in ("map", "seq", "str", "null", "bool", "int", "float"):
            return Entry(value, start, node.end_mark.index)
        return Entry(value, start, word.end() if (word := _FIRST_WORD.match(text, start)) else start, kind)

    def mapping(node: Any, depth: int) -> dict[Hashable, Entry]:
        merged: dict[Hashable, Entry] = {}
        own: dict[Hashable, Entry] = {}
        for key, item in ((entry(key, depth), entry(item, depth)) for key, item in node.value):
            if key.tag == "merge":
                for base in reversed(item.value) if isinstance(item.value, list) else [item]:
                    merged |= base.value
            else:
                own[key.value] = item
        return merged | own

    try:
        root = yaml.compose(text, Loader=Loader)
        return Entry(None) if root is None else entry(root, 0)
    except yaml.MarkedYAMLError as error:
        row = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"{error.problem}: line {row}") from None
    except (yaml.YAMLError, TypeError, LookupError) as error:
        raise ValueError(str(error).partition("\n")[0]) from None


_PARSERS: dict[str, Callable[[str], Entry]] = {"yaml": _yaml, "json": _json, "toml": _toml}
