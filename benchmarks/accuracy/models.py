"""The models of models.toml, each as the short script that a user of its library would write."""

import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

EVERY_MODEL = ("fx", "pickle")
OTHER_TARGETS = ("script", "trace", "export", "compile", "deepcopy")


class Model(NamedTuple):
    library: str
    module: str
    expression: str
    inputs: tuple[str, ...]
    targets: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.module}.{self.expression.partition('(')[0]}"

    @property
    def script(self) -> str:
        names = ", ".join(sorted(set(re.findall(r"(?<![\w.])(\w+)(?:\.\w+)?\(", self.expression))))
        return f"from {self.module} import {names}\n\n\ndef build():\n    return {self.expression}\n"

    def job(self, **extras: Any) -> dict[str, Any]:
        """What `real_runs.py` needs to run it."""
        fields = {"name": self.name, "module": self.module, "script": self.script, "inputs": self.inputs}
        return {"kind": "model", **fields, "targets": self.targets, **extras}


def load(only: str = "") -> list[Model]:
    models = []
    for library, lines in tomllib.loads(Path(__file__).with_name("models.toml").read_text("utf-8")).items():
        for line in lines:
            module, expression, inputs, *flags = line.split(" | ")
            targets = EVERY_MODEL + (OTHER_TARGETS if flags else ())
            models.append(Model(library, module, expression, tuple(inputs.split()), targets))
    return [model for model in models if only in model.name]
