"""The `modellint` command. Each subcommand is imported only when it runs, to keep start-up short."""

import gc
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

CLEAN, FINDINGS, TROUBLE, INTERRUPTED = 0, 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # Unwind as for Ctrl-C, so that workers end and temporary files go.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The analysis collects its own garbage. To go through its heap after that, or on exit, costs a fifth of a run.
    gc.disable()
    try:
        from modellint.cli.app import run

        status = run(arguments)
    except KeyboardInterrupt:
        status = INTERRUPTED
    gc.freeze()
    sys.exit(status)
