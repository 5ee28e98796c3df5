"""Each model of a set under each tool, as the short script that a user of its library would write."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from modellint.verify.request import parse_input

TORCH = ("fx", "script", "trace", "pickle", "deepcopy")
TOOLS = {
    "": TORCH,
    "all": (*TORCH, "export", "export, any batch", "compile"),
    "paddle": ("to-static", "to-static, any batch", "pickle", "deepcopy"),
}
CALLS = {
    "export, any batch": """
model, [inputs] = build()
torch.export.export(model.eval(), inputs, dynamic_shapes=[{0: torch.export.Dim.DYNAMIC} for _ in inputs])
""",
    "to-static, any batch": """
model, [inputs] = build()
model.eval()
specs = [paddle.static.InputSpec([None, *value.shape[1:]], value.dtype) for value in inputs]
paddle.jit.save(paddle.jit.to_static(model, input_spec=specs, full_graph=True), "model")
""",
}
"""No flag asks for a variable size, so these scripts make the call themselves."""


class Trial(NamedTuple):
    name: str
    library: str
    module: str
    script: str
    inputs: tuple[str, ...]
    tool: str

    @property
    def target(self) -> str:
        return self.tool.partition(",")[0]

    @property
    def filename(self) -> str:
        return f"{self.name}{'_any_batch' * (self.tool in CALLS)}.py"

    def job(self) -> dict[str, Any]:
        """What `real_runs.py` needs to run it."""
        fields = {"name": f"{self.name} {self.tool}", "module": self.module, "script": self.script}
        return {"kind": "target", **fields, "inputs": self.inputs, "target": "" if self.tool in CALLS else self.tool}


def load(path: Path) -> Iterator[Trial]:
    for library, lines in tomllib.loads(path.read_text("utf-8")).items():
        for number, line in enumerate(lines):
            module, expression, inputs, flag = [*line.split(" | "), ""][:4]
            name = f"{library.replace('-', '_')}_{number}_{re.split('[(.]', expression)[0]}"
            script = _script("paddle" if flag == "paddle" else "torch", module, expression, inputs.split())
            for tool in TOOLS[flag]:
                yield Trial(name, library, module, script + CALLS.get(tool, ""), tuple(inputs.split()), tool)


def _script(framework: str, module: str, expression: str, inputs: list[str]) -> str:
    called = set(re.findall(r"(?<![\w.])(\w+)(?:\.\w+)*\(", expression))
    packages = sorted({framework} | (called & {module.partition(".")[0]}))
    tensors = "".join(
        f"{framework}.randint(0, {spec.limit}, {list(spec.shape)}), "
        if spec.dtype == "int64"
        else f"{framework}.randn({list(spec.shape)}), "
        for spec in map(parse_input, inputs)
    )
    head = f"import {', '.join(packages)}\nfrom {module} import {', '.join(sorted(called.difference(packages)))}\n"
    return f"{head}\n\ndef build():\n    model = {expression}\n    return model, [({tensors.strip()})]\n\n"
