"""Compare modellint with the real tools, on libraries that it was not developed on. docs/accuracy.md has the method.

python -m benchmarks.accuracy.unseen SET [--only NAME] [--modellint PROGRAM]
"""

import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from benchmarks.accuracy.environment import Environment, argument_parser
from benchmarks.accuracy.tallies import serious
from benchmarks.accuracy.unseen.trials import Trial, load

SETS = {path.parent.name: path for path in Path(__file__).parent.glob("*/models.toml")}
COLUMNS = ("Real failures", "Caught", "Called `clear`", "Working", "False alarms", "Unconfirmed", "`unknown`")


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("set", choices=sorted(SETS))
    parser.add_argument("--modellint", help="score this program, such as that of an earlier commit")
    options = parser.parse_args()
    models = SETS[options.set]
    environment = Environment(options.work / "unseen" / options.set, models.with_name("requirements.txt"))
    if options.modellint:
        environment.linter = [options.modellint]
    trials = [trial for trial in load(models) if options.only in trial.name]
    runs = dict(zip(trials, environment.real_runs([trial.job() for trial in trials])))
    unusable = {trial.name: run["unusable"] for trial, run in runs.items() if "unusable" in run}
    for name, reason in unusable.items():
        print(f"left out     {name}: {reason}")
    faults = {trial: run["faults"] for trial, run in runs.items() if trial.name not in unusable}
    print(f"{len({t.name for t in faults})} models of {len({t.library for t in faults})} libraries ran")
    if faults and not options.no_lint:
        score(environment, faults)
    return 0 if faults else 1


def score(environment: Environment, faults: dict[Trial, list[Any]]) -> None:
    folder = environment.work / "scripts"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for target in dict.fromkeys(trial.target for trial in faults):
        paths = {trial: folder / trial.filename for trial in faults if trial.target == target}
        for trial, path in paths.items():
            path.write_text(trial.script)
        arguments = ("--target", target, *paths.values())
        findings = serious(environment.modellint("check", *arguments, cwd=folder), target)
        rows = environment.modellint("report", *arguments, cwd=folder)
        for trial, path in paths.items():
            own = [finding for finding in findings if finding["filename"] == str(path)]
            verdicts = [row["verdicts"].get(target) for row in rows if row["filename"] == str(path)]
            tallies[trial.tool].update(_judge(environment, trial, faults[trial], own, list(filter(None, verdicts))))
    print(f"\n| Tool | {' | '.join(COLUMNS)} |\n|---|{'---:|' * len(COLUMNS)}")
    for tool, tally in {**tallies, "**all**": sum(tallies.values(), Counter())}.items():
        print(f"| {tool} | {' | '.join(str(tally[column]) for column in COLUMNS)} |")


def _judge(
    environment: Environment, trial: Trial, faults: list[Any], found: list[Any], verdicts: list[Any]
) -> list[str]:
    """The columns that this trial counts in. Every disagreement is printed."""

    def say(outcome: str, text: str) -> None:
        print(f"{outcome:15}{trial.tool:21}{trial.name}  {text}")

    counts = ["Real failures" if faults else "Working"]
    if faults and found:
        return [*counts, "Caught"]
    if found:
        # Other inputs might show a silent fault, so a run that matches does not refute it.
        finding = min(found, key=lambda finding: finding["silent"])
        cause = (finding["related"] or [finding])[0]
        place = f"{environment.short(cause['filename'])}:{cause['location']['row']}"
        say("unconfirmed" if finding["silent"] else "false alarm", f"{place}  {finding['name']}")
        return [*counts, "Unconfirmed" if finding["silent"] else "False alarms"]
    if not verdicts or any(verdict["status"] == "unknown" for verdict in verdicts):
        counts.append("`unknown`")
        say("unknown", " ".join(str(reason) for verdict in verdicts for reason in verdict["unknown"][:1]))
    elif faults:
        counts.append("Called `clear`")
    if faults:
        place = "{}:{}".format(*faults[0]["lines"][0]) if faults[0]["lines"] else ""
        outcome = "missed" if "`unknown`" in counts else "called clear"
        say(outcome, f"{environment.short(place)}  {faults[0]['message'][:200]}")
    return counts


if __name__ == "__main__":
    sys.exit(main())
