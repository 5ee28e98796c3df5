"""The rows of the table. Each method measures what it compares, so any one can be run alone."""

import random
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.bench import RUFF, TORCHFIX, Bench, Cost, lines, measure, sources
from benchmarks.speed.edits import forward_lines, insert
from benchmarks.speed.keystrokes import type_into

ROWS = ("cold", "default", "factories", "warm", "edited", "keystroke", "script", "jobs", "scale", "others")
VIT = "timm/models/vision_transformer.py"
_EDITED_FILES = 9
_EVERY_NTH_FOR_TORCHFIX = 10
_SHORT_RUNS = 9
_LLAMA = """\
import torch
from transformers import LlamaConfig, LlamaForCausalLM

model = LlamaForCausalLM(LlamaConfig(use_cache=False)).eval()
torch.export.export(model, (torch.zeros(1, 8, dtype=torch.long),))
"""


class Row(NamedTuple):
    measure: str
    result: float
    bar: float | None
    detail: str
    unit: str = "x"

    @property
    def is_met(self) -> bool:
        return self.bar is None or self.result <= self.bar

    def markdown(self) -> str:
        result = f"{self.result:.{2 if self.unit == 'x' else 0}f}{self.unit}"
        bar, met = ("", "") if self.bar is None else (f"{self.bar:g}{self.unit}", "yes" if self.is_met else "no")
        return f"| {self.measure} | {result} | {bar} | {met} | {self.detail} |"


def ratio(name: str, ours: float, theirs: float, bar: float | None) -> Row:
    return Row(name, ours / theirs, bar, f"{ours:.3g} s / {theirs:.3g} s")


class Rows:
    def __init__(self, bench: Bench, edits: int) -> None:
        self._bench = bench
        self._edits = edits
        self._timm = bench.site / "timm"
        bench.modellint(self._timm / "layers/mlp.py", cold=True)  # Compiles modellint's own modules.

    def _ruff(self, *paths: Path) -> Cost:
        return measure(self._bench.tool(RUFF), "check", "--no-cache", "--isolated", *paths, cwd=self._bench.work)

    def cold(self) -> Iterator[Row]:
        bench, timm = self._bench, self._timm
        cold, parse = bench.medians(lambda: bench.modellint(timm, cold=True), lambda: bench.parse(sources(timm)))
        yield ratio("Cold, one job, against `libcst.parse_module` on every file (CPU)", cold.cpu, parse.cpu, 1.5)

    def default(self) -> Iterator[Row]:
        bench, timm = self._bench, self._timm
        cold, parse = bench.medians(
            lambda: bench.modellint(timm, cold=True, targets=()), lambda: bench.parse(sources(timm))
        )
        yield ratio("Cold, with no `--target`, against the parse (CPU)", cold.cpu, parse.cpu, None)

    def factories(self) -> Iterator[Row]:
        bench, timm = self._bench, self._timm
        cold, parse = bench.medians(
            lambda: bench.modellint(timm, cold=True, command="report"), lambda: bench.parse(sources(timm))
        )
        yield ratio("Cold `report`, which evaluates every factory, against the parse (CPU)", cold.cpu, parse.cpu, 1.5)

    def warm(self) -> Iterator[Row]:
        bench, timm = self._bench, self._timm
        bench.modellint(timm)
        warm, ruff = bench.medians(lambda: bench.modellint(timm), lambda: self._ruff(timm), repeat=_SHORT_RUNS)
        yield ratio("Warm, nothing changed, against `ruff check --no-cache` (CPU)", warm.cpu, ruff.cpu, 0.3)

    def edited(self) -> Iterator[Row]:
        bench = self._bench
        project = bench.checkout()
        cold = bench.modellint(project, cold=True)

        def after_edit(file: Path) -> float:
            text = file.read_text()
            file.write_text(insert(text, forward_lines(text)[-1], 0))
            return bench.modellint(project).cpu

        models = [file for file in sources(project / "timm/models") if forward_lines(file.read_text())]
        typical = statistics.median(map(after_edit, random.Random(0).sample(models, _EDITED_FILES)))
        yield ratio(
            f"Warm, one model file edited (median of {_EDITED_FILES}), against cold (CPU)", typical, cold.cpu, 0.15
        )
        shared = statistics.median(after_edit(project / VIT) for _ in range(bench.repeat))
        yield ratio("The same for `vision_transformer.py`, which many models import", shared, cold.cpu, 0.15)

    def keystroke(self) -> Iterator[Row]:
        bench = self._bench
        project = bench.checkout()
        typing = type_into(project, project / VIT, self._edits, bench.environment)
        (parse,) = bench.medians(lambda: bench.parse([project / VIT]), repeat=_SHORT_RUNS)
        slow = statistics.quantiles(typing.latencies, n=20)[-1]
        yield ratio(
            "Edit to diagnostics in `vision_transformer.py`, p95, against one parse of it", slow, parse.cpu, 0.5
        )
        yield ratio("The first edit after opening it", typing.latencies[0], parse.cpu, 0.5)
        early, late = max(typing.megabytes[:5]), max(typing.megabytes[5:])
        name = f"Server memory over {self._edits:,} edits, second half against first"
        yield Row(name, late / early, 1.1, f"{late:.0f} MB / {early:.0f} MB")

    def script(self) -> Iterator[Row]:
        """torch is the one in the environment of the benchmark itself."""
        bench, script = self._bench, self._bench.work / "llama" / "ship.py"
        script.parent.mkdir(exist_ok=True)
        script.write_text(_LLAMA)
        ours, torch = bench.medians(
            lambda: bench.modellint(script, cold=True, targets=(), cwd=script.parent),
            lambda: measure(sys.executable, "-c", "import torch", cwd=bench.work),
        )
        yield ratio("A script that exports an installed Llama, against `import torch` (CPU)", ours.cpu, torch.cpu, 0.25)

    def jobs(self) -> Iterator[Row]:
        bench, timm = self._bench, self._timm
        two, one = bench.medians(
            lambda: bench.modellint(timm, jobs=2, cold=True), lambda: bench.modellint(timm, cold=True)
        )
        yield ratio("Two jobs against one (wall time)", two.wall, one.wall, 0.65)

    def scale(self) -> Iterator[Row]:
        """The long run stands between short ones, so that they meet the same load."""
        bench, transformers = self._bench, self._bench.site / "transformers"
        before = [bench.modellint(self._timm, cold=True).cpu for _ in range(bench.repeat)]
        large = bench.modellint(transformers, cold=True)
        small = statistics.mean([*before, *(bench.modellint(self._timm, cold=True).cpu for _ in before)])
        count, timm_count = lines(sources(transformers)), lines(sources(self._timm))
        detail = f"{large.cpu:.3g} s for {count:,} lines / {small:.3g} s for {timm_count:,}"
        yield Row("CPU for each line, transformers against timm", large.cpu / count / (small / timm_count), 1.5, detail)
        yield Row("Peak memory on transformers, one job", large.megabytes, 1000, "largest process", " MB")

    def others(self) -> Iterator[Row]:
        """On a subset, because TorchFix would take minutes on all of timm."""
        bench = self._bench
        files = sources(self._timm)[::_EVERY_NTH_FOR_TORCHFIX]
        parse, ours, ruff = bench.medians(
            lambda: bench.parse(files), lambda: bench.modellint(*files, cold=True), lambda: self._ruff(*files)
        )
        torchfix = measure(bench.tool(TORCHFIX), "--jobs", "1", *files, cwd=bench.work)
        for name, cost in (("Ruff", ruff), ("modellint, cold,", ours), ("TorchFix", torchfix)):
            yield ratio(f"{name} on {len(files)} files of timm, against parsing them (CPU)", cost.cpu, parse.cpu, None)
