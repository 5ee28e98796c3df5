"""Library source, as its authors meet it: is there a finding on each line where a tool raised, and on no clean line?"""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.accuracy.environment import Environment
from benchmarks.accuracy.models import EVERY_MODEL, Model
from benchmarks.accuracy.tallies import Line, lines_of, print_table, serious


class Failure(NamedTuple):
    owner: str
    message: str
    lines: set[Line]


class Truth(NamedTuple):
    failures: dict[Line, Failure]
    """By innermost line."""
    clean: set[Line]
    files: set[str]


def score(environment: Environment, runs: dict[Model, Any]) -> None:
    libraries: dict[str, list[Any]] = defaultdict(list)
    packages = {}
    for model, run in runs.items():
        libraries[model.library].append(run)
        packages[model.library] = environment.site / model.module.partition(".")[0]
    for target in EVERY_MODEL:
        tallies = {
            library: _judge(environment, target, _truth(target, own, packages[library]))
            for library, own in libraries.items()
        }
        print_table(f"Library, {target}", tallies, "Clean lines")


def _truth(target: str, runs: list[Any], package: Path) -> Truth:
    """Each trial is a root, its faults, and the lines that ran."""
    if target == "fx":
        trials = [(c["class"], [c["fault"]] if c["fault"] else [], c["ran"]) for run in runs for c in run["classes"]]
    else:
        trials = [("", run["targets"][target][0]["faults"], run["ran"]) for run in runs]
    truth = Truth({}, set(), set())
    for owner, faults, ran in trials:
        own = {path: rows for path, rows in ran.items() if Path(path).is_relative_to(package)}
        truth.files.update(own)
        if not faults:
            truth.clean.update((path, row) for path, rows in own.items() for row in rows)
        for fault in faults:
            if lines := [(path, row) for path, row in fault["lines"] if Path(path).is_relative_to(package)]:
                truth.failures.setdefault(lines[0], Failure(owner, fault["message"], set())).lines.update(lines)
                truth.files.update(path for path, _ in lines)
    truth.clean.difference_update(*(failure.lines for failure in truth.failures.values()))
    return truth


def _judge(environment: Environment, target: str, truth: Truth) -> Counter[str]:
    findings = serious(environment.modellint("check", "--target", target, "--model", "*", *sorted(truth.files)), target)
    # A value that cannot be pickled is reported where it is defined, and really fails where it is stored.
    stores = [place for finding in findings for place in finding["related"][:1] if target == "pickle"]
    flagged = {line for place in (*findings, *stores) for line in lines_of(place)}
    tally: Counter[str] = Counter()
    for (path, row), failure in sorted(truth.failures.items()):
        caught = bool(failure.lines & flagged)
        tally["caught" if caught else "missed"] += 1
        if not caught:
            print(f"missed       {target:9}{environment.short(path)}:{row}  {failure.owner}  {failure.message[:110]}")
    # A silent fault raises nothing, so a line that ran cleanly does not refute it.
    alarms = {min(lines_of(f)): f for f in findings if not f["silent"] and min(lines_of(f)) in truth.clean}
    for (path, row), finding in sorted(alarms.items()):
        print(f"false alarm  {target:9}{environment.short(path)}:{row}  {finding['name']}  {finding['message'][-110:]}")
    tally["false alarm"], tally["quiet"] = len(alarms), len(truth.clean) - len(alarms)
    return tally
