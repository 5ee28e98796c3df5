"""Starts the runner in the user's interpreter, and survives whatever the model does to it."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path
from typing import Any

from modellint.verify.request import Request, VerifyError
from modellint.verify.results import Check, Fault, Run
from modellint.verify.runner.places import model_lines

LAUNCHER = Path(__file__).with_name("runner") / "launch.py"
GRACE_SECONDS = 15
"""The runner stops itself at the time limit, with a stack. After this much longer, it is killed."""
POLL_SECONDS = 0.05

Record = dict[str, Any]


class Unrunnable(VerifyError):
    """The model could not be imported, built or called."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


def run(
    request: Request,
    *,
    texts: Mapping[str, str] | None = None,
    keep: str = "",
    original: str = "",
    progress: Callable[[str], None] | None = None,
) -> Run:
    """Run every target. After a crash or a hang, a new process takes those that remain.

    `texts` are imported in place of those files. The unconverted model's behaviour is written to the file `keep`,
    or compared with the one in the file `original`.
    """
    job = {
        **request._asdict(),
        **request.entry._asdict(),
        "inputs": [spec._asdict() for spec in request.inputs],
        "texts": {os.path.realpath(path): text for path, text in (texts or {}).items()},
        "is_script": request.entry.is_script,
        "keep_weights": keep,
        "original": original,
    }
    targets: dict[str, tuple[Check, ...]] = {}
    model: Record = {}
    finished = False
    while not finished:
        with contextlib.closing(_records({**job, "done": list(targets)}, request)) as records:
            step = ""
            for record in records:
                if "begin" in record:
                    step = record["begin"]
                    if progress:
                        progress(step)
                elif "model" in record:
                    model = record["model"]
                elif "checks" in record:
                    targets[step] = tuple(map(read_check, record["checks"]))
                elif "unusable" in record:
                    raise Unrunnable(_fault(record["unusable"]))
                elif "died" in record and not step:
                    fault = record["died"].faults[0]
                    raise Unrunnable(fault._replace(message=f"{request.entry.name} did not run. {fault.message}"))
                elif "died" in record:
                    targets.setdefault(step, (record["died"],))
                    finished = set(targets) >= set(model["targets"])
                finished = finished or "finished" in record
    ran = {path: set(rows) for path, rows in model["ran"].items()}
    identity = (model[key] for key in ("framework", "version", "root", "root_file", "entry_file"))
    return Run._make((*identity, ran, model["changed"], targets, tuple(map(tuple, model["call"]))))


def _records(job: Record, request: Request) -> Generator[Record, None, None]:
    """What one process reports, as it comes. The last record is `finished` or `died`."""
    with tempfile.TemporaryDirectory(prefix="modellint-", ignore_cleanup_errors=True) as folder:
        order, results, stacks, log = (Path(folder, name) for name in ("request.json", "results", "stacks", "log"))
        order.write_text(json.dumps({**job, "results": str(results), "stacks": str(stacks)}), "utf-8")
        results.touch()
        stacks.touch()
        with _started([request.python, "-B", str(LAUNCHER), str(order)], log) as process, results.open("rb") as stream:
            pending, alive, overdue = b"", True, False
            deadline = time.monotonic() + request.timeout + GRACE_SECONDS
            while alive and not overdue:
                time.sleep(POLL_SECONDS)
                alive = process.poll() is None
                *lines, pending = (pending + stream.read()).split(b"\n")
                for record in map(json.loads, lines):
                    deadline = time.monotonic() + request.timeout + GRACE_SECONDS
                    yield record
                    if "finished" in record:
                        return
                overdue = time.monotonic() > deadline
        yield {"died": _death(process.returncode, overdue, _text(stacks), _text(log), request.timeout)}


@contextlib.contextmanager
def _started(command: list[str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """A process in a group of its own, so that workers which the model starts end with it."""
    with log.open("wb") as output:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
        except OSError as error:
            raise VerifyError(f"{command[0]} cannot be started: {error.strerror}.") from None
    try:
        yield process
    finally:
        if hasattr(os, "killpg"):
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()


def _death(code: int, overdue: bool, stacks: str, log: str, timeout: float) -> Check:
    frames = re.findall(r'File "(.+)", line (\d+) in ', stacks)
    lines = tuple(model_lines((name, int(row)) for name, row in frames))
    if overdue or stacks.startswith("Timeout"):
        message = f"It was stopped after {timeout:g} seconds. If it is only slow, raise --timeout."
        return Check("converts", "hangs", faults=(Fault(message, lines),))
    names = {number.value: number.name for number in signal.Signals}
    how = f"was killed by {names.get(-code, f'signal {-code}')}" if code < 0 else f"ended with status {code}"
    if names.get(-code) == "SIGKILL":
        how += ", perhaps for lack of memory"
    last = " | ".join(line.strip() for line in log.strip().splitlines()[-3:])[-400:]
    message = f"The process {how}." + (f" Its last output: {last}" if last else "")
    return Check("converts", "crashes", faults=(Fault(message, lines),))


def _text(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 100_000, 0))
        return file.read().decode("utf-8", "replace")


def read_check(record: Record) -> Check:
    breaks = tuple(map(_fault, record["breaks"])) if "breaks" in record else None
    return Check(record["name"], record["status"], record["note"], tuple(map(_fault, record["faults"])), breaks)


def _fault(record: Record) -> Fault:
    return Fault(record["message"], tuple((path, row) for path, row in record["lines"]))
