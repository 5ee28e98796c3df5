"""The JSON schema of `modellint.toml`, and of the `[tool.modellint]` table. The tests hold it to the parser."""

from typing import Any

from modellint.config import deployments
from modellint.config.files import KEYS
from modellint.config.options import PLATFORMS, SEVERITIES
from modellint.settings import DTYPES
from modellint.targets import TARGETS

Schema = dict[str, Any]
_TEXT: Schema = {"type": "string"}
_SWITCH: Schema = {"type": "boolean"}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _map(item: Schema) -> Schema:
    return {"type": "object", "additionalProperties": item}


def _count(least: int) -> Schema:
    return {"type": "integer", "minimum": least}


def _table(keys: tuple[str, ...], rows: dict[str, tuple[Schema, str]], **more: Any) -> Schema:
    properties = {key: {"description": rows[key][1], **rows[key][0]} for key in keys}
    return {"type": "object", "properties": properties, "additionalProperties": False, **more}


_WORDS, _TARGETS = _list(_TEXT), _list({"enum": list(TARGETS)})
_INPUT = {
    "name": (_TEXT, "The parameter of `forward`. Without it, inputs go in order."),
    "shape": (_list({"anyOf": [_count(0), _TEXT]}), "Each size is a number, or the name of an axis that varies."),
    "dtype": ({"enum": [f"{at}{name}" for at in ("", "torch.", "paddle.") for name in DTYPES]}, "Default: float32."),
    "limit": (_count(1), "`verify` draws integers below this. Default: 2."),
    "value": ({}, "A constant, in place of a tensor."),
}
_AXIS = {
    "example": (_count(2), "The size that the model is converted with."),
    "min": (_count(1), "The smallest size that the converted model must take."),
    "max": (_count(1), "The largest size that the converted model must take."),
}
_ONE_INPUT = _table(deployments.INPUT_KEYS, _INPUT, oneOf=[{"required": ["shape"]}, {"required": ["value"]}])
_DEPLOYMENT = {
    "name": ({**_TEXT, "pattern": r"^[^\s:]+$"}, "What reports and `--deployment` call it."),
    "model": ({**_TEXT, "pattern": ":"}, "A class or factory: `file.py:Name` or `package.module:Name`."),
    "targets": ({**_TARGETS, "minItems": 1}, "The tools that it is handed to."),
    "arguments": ({"type": ["object", "array"]}, "Keyword arguments as a table, or positional ones as a list."),
    "config": (_TEXT, "A YAML, JSON or TOML file that gives further keyword arguments."),
    "config-key": (_TEXT, "The dotted path of the section of `config` to use."),
    "config-as": (_TEXT, "Pass the section whole, as the argument of this name."),
    "inputs": (_list(_ONE_INPUT), "The arguments of `forward`."),
    "axes": (_map({"anyOf": [_count(2), _table(deployments.AXIS_KEYS, _AXIS)]}), "The sizes of each named axis."),
}
_OPTIONS = {
    "targets": (_TARGETS, "Targets to check on every model."),
    "models": (_WORDS, "Globs of the classes that are roots."),
    "deployments": (
        _list(_table(deployments.KEYS, _DEPLOYMENT, required=["name", "model", "targets"])),
        "The models that the project ships.",
    ),
    "platforms": (_list({"enum": list(PLATFORMS)}), "Where the project runs."),
    "select": (_WORDS, "Rules to report, by name, code or the start of a code."),
    "extend-select": (_WORDS, "More rules to report."),
    "ignore": (_WORDS, "Rules not to report."),
    "severity": (_map({"enum": list(SEVERITIES)}), "The level of each rule."),
    "exclude": (_WORDS, "Globs of paths to skip, in place of the default."),
    "extend-exclude": (_WORDS, "More paths to skip."),
    "force-exclude": (_SWITCH, "Skip excluded paths even when they are named."),
    "respect-gitignore": (_SWITCH, "Skip what git ignores."),
    "per-file-ignores": (_map(_WORDS), "Rules not to report, for each glob."),
    "python": (_TEXT, "The interpreter or virtual environment that imports and versions come from."),
    "src": (_WORDS, "More folders to search for imports."),
    "fx-leaves": (_WORDS, "Globs of classes that the FX tracer treats as leaves."),
    "baseline": (_TEXT, "A file of accepted findings."),
    "cache-dir": (_TEXT, "Where to keep the cache."),
    "fail-on-unknown": (_SWITCH, "Exit 1 when something was not followed."),
    "exact": (_SWITCH, "Take no shortcut, however long that takes."),
}


def schema() -> Schema:
    rows = {**_OPTIONS, "lint": ({"$ref": "#"}, "The same keys, where Ruff keeps them.")}
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "modellint", **_table((*KEYS, "lint"), rows)}
