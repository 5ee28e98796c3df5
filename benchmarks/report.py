"""Compare `modellint report` on timm with real `symbolic_trace` runs. docs/accuracy.md has the method.

python -m benchmarks.report [--size 100] [--seed 0]
"""

import random
import sys
from collections import Counter

from benchmarks.accuracy.environment import Environment, argument_parser

REQUIRED_AGREEMENT = 0.9


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    environment = Environment(options.work)
    [files] = environment.real_runs([{"kind": "timm-names", "name": "timm's model names", "module": "timm"}])
    sample = sorted(random.Random(options.seed).sample(sorted(files), options.size))
    sample = [name for name in sample if options.only in name]
    runs = environment.real_runs([{"kind": "timm", "name": name, "module": "timm"} for name in sample])
    if options.no_lint:
        return 0

    report = environment.modellint("report", "--target", "fx", *sorted({files[name] for name in sample}))
    verdicts = {(row["filename"], row["name"]): row["verdicts"]["fx"] for row in report if "fx" in row["verdicts"]}
    tally: Counter[tuple[str, str]] = Counter()
    for name, run in zip(sample, runs):
        verdict = verdicts.get((files[name], name), {"blockers": 0, "unknown": ["not listed"]})
        # A silent fault raises nothing, so it predicts a trace that succeeds.
        said = "fails" if verdict["blockers"] else "unknown" if verdict["unknown"] else "traces"
        really = "fails" if run["fault"] else "traces"
        tally[really, said] += 1
        if said != really:
            lines = run["fault"]["lines"] if run["fault"] else []
            place = environment.short("{}:{}".format(*lines[0])) if lines else ""
            print(f"{name}: really {really} {place}; report says {said} {'; '.join(verdict['unknown'])[:200]}")

    print("\n| Real run | Report: no blocker | Report: blockers | Report: unknown |\n|---|---:|---:|---:|")
    for really in ("traces", "fails"):
        print(f"| {really} | {tally[really, 'traces']} | {tally[really, 'fails']} | {tally[really, 'unknown']} |")
    agreed = tally["traces", "traces"] + tally["fails", "fails"]
    print(f"\nagrees on {agreed} of {len(sample)} sampled from {len(files)} models")
    return 0 if sample and agreed >= REQUIRED_AGREEMENT * len(sample) else 1


if __name__ == "__main__":
    sys.exit(main())
