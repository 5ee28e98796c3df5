"""Spread jobs over worker processes. A worker that dies costs one file, and is replaced."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
from collections import Counter, deque
from collections.abc import Iterator, Mapping

from modellint.engine import codec
from modellint.engine.records import Job, Record
from modellint.engine.worker import Reply, Setup

# -P keeps the current folder, which holds the user's code, off the search path.
_START = "import sys; sys.path[:] = sys.argv[1:]; from modellint.engine.worker import main; main()"

Batch = tuple[Job, ...]
"""The jobs of one file."""


class Pool:
    def __init__(self, setup: Setup, workers: int) -> None:
        self._setup = codec.dumps(setup)
        self._workers = workers
        self._lock = threading.Lock()
        self._processes: list[subprocess.Popen[str]] = []
        self._queues: list[deque[Batch]] = []
        self._stopped = False
        self._done: queue.SimpleQueue[dict[Job, Record] | None] = queue.SimpleQueue()

    def run(self, sizes: Mapping[Batch, int]) -> Iterator[dict[Job, Record]]:
        """The records of each batch as it ends, and an empty answer now and then so that the caller can give up.

        Batches are left out when no process can be started.
        """
        self._queues = share(sizes, self._workers)
        for own in self._queues:
            threading.Thread(target=self._feed, args=(own,), daemon=True).start()
        feeding = len(self._queues)
        while feeding:
            try:
                records = self._done.get(timeout=0.1)
            except queue.Empty:
                records = {}
            if records is None:
                feeding -= 1
            else:
                yield records

    def stop(self) -> None:
        """Safe from any thread. No worker outlives this call."""
        with self._lock:
            self._stopped = True
            processes = list(self._processes)
        for process in processes:
            process.kill()
        for process in processes:
            process.wait()

    def _feed(self, own: deque[Batch]) -> None:
        try:
            while not self._stopped and any(self._queues):
                process = self._spawn()
                try:
                    self._converse(process, own)
                finally:
                    _close(process)
        except OSError:
            pass
        finally:
            self._done.put(None)

    def _spawn(self) -> "subprocess.Popen[str]":
        command = [sys.executable, "-P", "-c", _START, *filter(None, sys.path)]
        with self._lock:
            if self._stopped:
                raise InterruptedError
            # In its own session, Ctrl-C reaches only the parent, which then stops it.
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="ascii", start_new_session=True
            )
            self._processes.append(process)
        return process

    def _converse(self, process: "subprocess.Popen[str]", own: deque[Batch]) -> None:
        """Until the work runs out or the process dies."""
        assert process.stdin and process.stdout
        print(self._setup, file=process.stdin)
        while batch := self._take(own):
            try:
                print(codec.dumps(batch), file=process.stdin, flush=True)
                replies: tuple[Reply, ...] = codec.loads(process.stdout.readline(), tuple[Reply, ...])
            except (OSError, codec.Malformed):
                _close(process)
                failure = f"The worker process ended with status {process.returncode}"
                self._done.put({job: Record({job.path: "lost"}, failure=failure) for job in batch})
                return
            records = (Record(reply.reads, payload=reply.payload, failure=reply.failure) for reply in replies)
            self._done.put(dict(zip(batch, records)))

    def _take(self, own: deque[Batch]) -> Batch:
        with self._lock:
            if self._stopped:
                return ()
            if own:
                return own.popleft()
            longest = max(self._queues, key=len)
            return longest.pop() if longest else ()


def _close(process: "subprocess.Popen[str]") -> None:
    for pipe in (process.stdin, process.stdout):
        with contextlib.suppress(OSError):
            assert pipe
            pipe.close()
    process.wait()


def share(sizes: Mapping[Batch, int], workers: int) -> list[deque[Batch]]:
    """A stretch of neighbouring files for each worker, since neighbours read the same modules.

    Each stretch starts with its heaviest work. A worker that is done takes from the light end of another's.
    """
    folders: Counter[str] = Counter()
    for batch, size in sizes.items():
        folder = os.path.dirname(batch[0].path)
        folders[folder] = max(folders[folder], size)
    stretches: list[list[Batch]] = [[] for _ in range(workers)]
    total, before = sum(sizes.values()), 0
    for batch in sorted(sizes, key=lambda batch: batch[0].path):
        stretches[(2 * before + sizes[batch]) * workers // (2 * total + 1)].append(batch)
        before += sizes[batch]

    def order(batch: Batch) -> tuple[int, str, int]:
        folder = os.path.dirname(batch[0].path)
        return -folders[folder], folder, -sizes[batch]

    return [deque(sorted(stretch, key=order)) for stretch in stretches]
