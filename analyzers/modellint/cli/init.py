"""`modellint init`."""

import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any

import click

from modellint.checker.verdicts import plural
from modellint.cli import CLEAN, TROUBLE, terminal, writing
from modellint.cli.options import make_checker, report_failures, switch
from modellint.cli.places import Places
from modellint.cli.progress import ProgressBar
from modellint.config.files import FILE_NAMES, read_text
from modellint.findings import Draft
from modellint.targets import in_order

MOST_SUGGESTED = 5
"""Models that no call ships are written as comments, and a zoo has hundreds."""


@click.command(short_help="Write a first list of the models that this project ships.")
@switch("--stdout", help="Print the text, and write no file.")
@click.option("--python", metavar="PATH", help="The interpreter or virtual environment that imports come from.")
@click.option("-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Processes [default: one a core].")
def init(stdout: bool, **flags: Any) -> int:
    """Add a deployment for each model that is seen to reach a tool, to the configuration in the working directory.

    That is its configuration file, else its pyproject.toml, else a new modellint.toml. What the file holds stays as
    it is, and a model that it declares is left out. Nothing is run.
    """
    checker = make_checker(flags | {"isolated": False, "config_file": None, "no_cache": True}, drafts=True)
    config = checker.config(".")
    present = [path for name in FILE_NAMES if os.path.isfile(path := checker.absolute(name))]
    path = config.path or next(iter(present), checker.absolute("modellint.toml"))
    with ProgressBar() as progress:
        outcome = checker.run(["."], progress=progress)
    report_failures(outcome, Places(checker))
    text = read_text(path) if os.path.exists(path) else ""
    is_nested = os.path.basename(path) == "pyproject.toml" or "tool" in tomllib.loads(text)
    declared = config.settings.deployments
    writer = _Writer(os.path.dirname(path), "tool.modellint." * is_nested, {one.name for one in declared})
    by_module = {one.model.rpartition(":")[2] for one in declared if ".py:" not in one.model}
    found = outcome.analysis.drafts
    # The text also has what an earlier run left as a comment.
    new = [one for one in found if one.name not in by_module and writer.model(one) + '"' not in text.replace("'", '"')]
    blocks = list(writer.blocks(new, suggests=len(new) == len(found) and not declared))
    if not blocks:
        terminal.note("No model was found" + " that is not in the configuration already" * bool(found) + ".")
    elif stdout:
        terminal.write("\n".join(blocks))
    else:
        _append(path, "\n".join(blocks))
        ready = sum("\n[[" in block for block in blocks)
        rest = f", and {len(blocks) - ready} as comments to complete" * (ready < len(blocks))
        terminal.write(f"Added {plural(ready, 'deployment')} to {Places(checker).path(path)}{rest}.\n")
    return TROUBLE if outcome.analysis.failures else CLEAN


def _append(path: str, addition: str) -> None:
    """In the file's own encoding and line ends."""
    try:
        original = None
        if os.path.exists(path):
            with open(path, "rb") as file:
                original = file.read()
        encoding = json.detect_encoding(original or b"")
        text = (original or b"").decode(encoding, "surrogateescape")
        addition = ("\n" if text.endswith("\n") else "\n\n" if text else "") + addition
        text += addition.replace("\n", "\r\n" if "\r\n" in text else "\n")
        tomllib.loads(text)
        writing.replace(path, text.encode(encoding, "surrogateescape"), expected=original)
    except (OSError, ValueError, writing.ChangedMeanwhile) as error:
        cause = getattr(error, "strerror", None) or str(error) or "it changed meanwhile"
        raise terminal.OutputError(f"Cannot add to {path}: {cause}. `--stdout` prints the text instead.") from None


class _Writer:
    def __init__(self, folder: str, prefix: str, taken: set[str]) -> None:
        self._folder = folder
        self._prefix = prefix
        self._taken = taken

    def _path(self, path: str) -> str:
        return os.path.relpath(path, self._folder).replace(os.sep, "/")

    def model(self, draft: Draft) -> str:
        return f"{self._path(draft.path)}:{draft.name}"

    def blocks(self, drafts: Iterable[Draft], *, suggests: bool) -> Iterator[str]:
        """One for each way of building a model, with all its targets."""
        groups: dict[tuple[str, str], list[Draft]] = {}
        for draft in sorted(drafts, key=lambda one: (not one.targets, bool(one.missing), one.location)):
            model = self.model(draft)
            if not (draft.missing or not draft.targets) or all(model != other for other, _ in groups):
                groups.setdefault((model, json.dumps(json.loads(draft.fields)["arguments"])), []).append(draft)
            elif key := next((key for key in groups if key[0] == model and groups[key][0].missing), None):
                groups[key].append(draft)
        shipped = [group for group in groups.values() if group[0].targets]
        yield from map(self._block, shipped or list(groups.values())[: MOST_SUGGESTED * suggests])

    def _block(self, group: list[Draft]) -> str:
        first, targets = group[0], in_order({target for one in group for target in one.targets})
        fields = max((json.loads(one.fields) for one in group), key=lambda one: (len(one["axes"]), len(one["inputs"])))
        stem = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|_", "-", first.name.strip("_")).lower() or "model"
        name = next(one for n in range(1, 10**6) if (one := stem + f"-{n}" * (n > 1)) not in self._taken)
        self._taken.add(name)
        table = {"name": name, "model": self.model(first), **{key: value for key, value in fields.items() if value}}
        lines = [f"[[{self._prefix}deployments]]", *(f"{key} = {_toml(value)}" for key, value in table.items())]
        lines.append(f"targets = {_toml(list(targets))}")
        needs = [f"the arguments {', '.join(first.missing)}"] * bool(first.missing) + ["its targets"] * (not targets)
        place = f"{_toml(self._path(first.location.filename))[1:-1]}:{first.location.start.row}"
        note = f"# Seen at {place}." + f" Fill in {' and '.join(needs)}, then remove the # signs." * bool(needs)
        return "".join(f"{line}\n" for line in [note, *("# " * bool(needs) + line for line in lines)])


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        keys = (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _toml(key) for key in value)
        return f"{{ {', '.join(f'{key} = {_toml(item)}' for key, item in zip(keys, value.values()))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
