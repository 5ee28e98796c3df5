"""Run the command with one fault put in: `python faults.py FAULT ARGUMENTS...`.

These are the accidents that no input file can be relied on to cause.
"""

import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from modellint.cli import main, progress
from modellint.engine import Session
from modellint.findings import Analysis, Edit, Finding, Fix, Position, Related

HOSTILE = "\x1b[2J\x1b]0;title\x07 \x9b31m \u202e [bold]x[/bold] {0} [a](b) 100%0A\n::error::forged ##[group]forged"


def _after_each_check(change: Callable[[Finding], Finding]) -> None:
    real = Session.check

    def check(*arguments: Any, **options: Any) -> Analysis:
        analysis = real(*arguments, **options)
        return analysis._replace(findings=tuple(map(change, analysis.findings)))

    Session.check = check


def _before_each_file(action: Callable[[str], object]) -> None:
    from modellint.engine.evaluate import Evaluator

    real = Evaluator.evaluate

    def evaluate(self: Evaluator, path: str) -> Any:
        action(path)
        return real(self, path)

    Evaluator.evaluate = evaluate


def crash() -> None:
    _before_each_file(lambda path: 1 / 0 if path.endswith("cursed.py") else None)


def slow() -> None:
    progress._PATIENCE = 0


def unparsable_fix() -> None:
    """The fix for the finding on row 9 opens a bracket."""

    def change(finding: Finding) -> Finding:
        _, start, end = finding.location
        return finding._replace(fix=Fix("safe", "break it", (Edit("(", start, end),))) if start.row == 9 else finding

    _after_each_check(change)


def endless_fix() -> None:
    top = Position(1, 1)
    _after_each_check(lambda finding: finding._replace(fix=Fix("safe", "pad it", (Edit("# more\n", top, top),))))


def unsafe_fix() -> None:
    _after_each_check(
        lambda finding: finding._replace(fix=finding.fix and finding.fix._replace(applicability="unsafe"))
    )


def hostile_messages() -> None:
    def change(finding: Finding) -> Finding:
        related = (Related(finding.location, HOSTILE),)
        fix = finding.fix and finding.fix._replace(message=HOSTILE)
        return finding._replace(message="::warning::" + HOSTILE, trail=HOSTILE, related=related, fix=fix)

    _after_each_check(change)


def edited_meanwhile() -> None:
    def fsync(descriptor: int) -> None:
        with open("model.py", "a") as file:
            file.write("# typed meanwhile\n")

    os.fsync = fsync


def disk_full() -> None:
    def fsync(descriptor: int) -> None:
        raise OSError(28, "No space left on device")

    os.fsync = fsync


def read_only() -> None:
    """Permissions do not stop root, who often runs the tests."""
    os.access = lambda path, mode: mode != os.W_OK


def locked_folder() -> None:
    real = os.scandir

    def scandir(path: str) -> Any:
        if os.path.basename(path) == "locked":
            raise PermissionError(13, "Permission denied")
        return real(path)

    os.scandir = scandir


def interrupted_write() -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A suite started in the background ignores it.
    os.fsync = lambda descriptor: signal.raise_signal(signal.SIGINT)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    main(sys.argv[2:])
