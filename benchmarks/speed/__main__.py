"""Measure modellint's speed as ratios to other tools on the same files. docs/performance.md has the method.

python -m benchmarks.speed [--only ROW ...] [--repeat N] [--edits N]
"""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.rows import ROWS, Rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(tempfile.gettempdir(), "modellint-speed")
    parser.add_argument("--work", type=Path, default=default, help="holds the libraries, the tools and the caches")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--repeat", type=int, default=3, help="runs of each command on timm; the median counts")
    parser.add_argument("--edits", type=int, default=1000, help="keystrokes sent to the server")
    options = parser.parse_args()
    if options.repeat < 1 or options.edits < 10:
        parser.error("--repeat must be at least 1, and --edits at least 10")
    rows = Rows(Bench(options.work, options.repeat), options.edits)
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Measure | Result | Bar | Met | From |\n|---|---|---|---|---|", flush=True)
    met = True
    for name in options.only:
        for row in getattr(rows, name)():
            print(row.markdown(), flush=True)
            met &= row.is_met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
