"""Compare modellint with the real tools, on models from pinned packages. docs/accuracy.md has the method.

python -m benchmarks.accuracy [--only NAME] [--part models|lines]
"""

import sys

from benchmarks.accuracy import lines, models, whole
from benchmarks.accuracy.environment import Environment, argument_parser


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--part", choices=("models", "lines"), help="only this part")
    options = parser.parse_args()
    environment = Environment(options.work)
    chosen = models.load(options.only)
    runs = dict(zip(chosen, environment.real_runs([model.job() for model in chosen])))
    for model, run in runs.items():
        if "unusable" in run:
            print(f"left out     {model.name}: {run['unusable']}")
    runs = {model: run for model, run in runs.items() if "unusable" not in run}
    print(f"{len(runs)} models of {len({model.library for model in runs})} libraries ran")
    if runs and not options.no_lint:
        for name, part in (("models", whole), ("lines", lines)):
            if options.part in (None, name):
                part.score(environment, runs)
    return 0 if runs else 1


if __name__ == "__main__":
    sys.exit(main())
