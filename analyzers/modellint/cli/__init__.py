"""The `modellint` command. Each subcommand is imported only when it runs, to keep start-up short."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

CLEAN, FINDINGS, TROUBLE, INTERRUPTED = 0, 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    _stop_cleanly_on_sigterm()
    try:
        from modellint.cli.app import run

        status = run(arguments)
    except KeyboardInterrupt:
        status = INTERRUPTED
    sys.exit(status)


def _stop_cleanly_on_sigterm() -> None:
    """Unwind as for Ctrl-C, so that workers end and temporary files go."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
