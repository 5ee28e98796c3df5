"""Apply modellint's fixes to a copy of real libraries, and run their models again. docs/accuracy.md has the method.

python -m benchmarks.fixes [--safe-only] [--only NAME]
"""

import hashlib
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from benchmarks.accuracy import models
from benchmarks.accuracy.environment import Environment, argument_parser
from benchmarks.accuracy.models import EVERY_MODEL, Model

CHOSEN = ("vit_pytorch", "timm", "transformers.models.whisper")
REQUIRED_REPAIRS = 55
COLUMNS = ("repaired", "still failing", "working", "harmed")


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--safe-only", action="store_true", help="leave out the unsafe fixes")
    options = parser.parse_args()
    environment = Environment(options.work)
    chosen = [model for model in models.load(options.only) if model.module.startswith(CHOSEN)]
    before = dict(zip(chosen, environment.real_runs([model.job() for model in chosen])))
    before = {model: run for model, run in before.items() if "unusable" not in run}
    if options.no_lint:
        return 0

    copy = environment.work / "fixed"
    files = {model: copied_files(environment, copy, model, run) for model, run in before.items()}
    shutil.rmtree(copy, ignore_errors=True)
    for package in {model.module.partition(".")[0] for model in before}:
        shutil.copytree(environment.site / package, copy / package, ignore=shutil.ignore_patterns("__pycache__"))
    targets = [word for target in EVERY_MODEL for word in ("--target", target)]
    flags = ["--fix"] if options.safe_only else ["--fix", "--unsafe-fixes"]
    # Only the files that the models ran are checked. The rest of each package is still followed through imports.
    for package in sorted(copy.iterdir()):
        paths = sorted({path for own in files.values() for path in own if path.is_relative_to(package)})
        environment.modellint("check", *targets, *flags, "--exclude", "*", *paths, cwd=copy)

    jobs = [
        model.job(targets=EVERY_MODEL, original=run["baseline"], source=digest(files[model]))
        for model, run in before.items()
    ]
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for (model, old), new in zip(before.items(), environment.real_runs(jobs, first_on_path=copy)):
        outcome, detail = compare(old, new)
        tallies[model.library][outcome] += 1
        if outcome != "working":
            print(f"{outcome:15}{model.name}  {detail.replace(f'{copy}/', '')[:200]}")

    total = sum(tallies.values(), Counter())
    print("\n| Library | Models | Repaired | Still failing | Worked before and after | Harmed |")
    print("|---|---:|---:|---:|---:|---:|")
    for library, tally in {**tallies, "**all**": total}.items():
        print(f"| {library} | {tally.total()} | {' | '.join(str(tally[column]) for column in COLUMNS)} |")
    print(f"\nThe fixed source is in {copy}")
    return 0 if total["repaired"] >= REQUIRED_REPAIRS and not total["harmed"] else 1


def copied_files(environment: Environment, copy: Path, model: Model, run: Any) -> list[Path]:
    """The files of its own library that a model ran, in the copy."""
    package = environment.site / model.module.partition(".")[0]
    return [copy / environment.short(path) for path in sorted(run["ran"]) if Path(path).is_relative_to(package)]


def digest(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def compare(old: Any, new: Any) -> tuple[str, str]:
    """Repaired: a target that raised now gives the original's outputs and keys. Harmed: anything got worse."""
    if problem := new.get("unusable") or new["changed"]:
        return "harmed", problem
    repaired, failing = [], []
    for target in EVERY_MODEL:
        passed = {check["name"] for check in old["targets"][target] if check["status"] == "ok"}
        faulty = [check for check in new["targets"][target] if check["faults"]]
        for check in faulty:
            if check["name"] in passed:
                return "harmed", f"{target}: {describe(check)}"
        if any(check["status"] == "raises" for check in old["targets"][target] if check["name"] != "modes"):
            left = [check for check in faulty if check["name"] != "modes"]
            if left:
                failing.append(f"{target}: {describe(left[0])}")
            else:
                repaired.append(target)
    if failing:
        return "still failing", "; ".join([*(f"({target} repaired)" for target in repaired), *failing])
    return ("repaired", " ".join(repaired)) if repaired else ("working", "")


def describe(check: Any) -> str:
    fault = check["faults"][0]
    return " ".join([*("{}:{}".format(*line) for line in fault["lines"][:1]), fault["message"]])


if __name__ == "__main__":
    sys.exit(main())
