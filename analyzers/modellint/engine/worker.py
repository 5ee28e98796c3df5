"""A worker process. It reads its set-up and then one batch of jobs a line, and ends when its input does."""

import gc
import os
import signal
import sys
from typing import NamedTuple

from modellint.engine import codec
from modellint.engine.records import Job
from modellint.project import Environment, Files, Project
from modellint.settings import Settings


class Setup(NamedTuple):
    root: str
    settings: Settings
    environment: Environment
    checked: tuple[str, ...]
    buffers: dict[str, str]

    def project(self, files: Files) -> Project:
        return Project(self.root, self.environment, self.settings.source_roots, self.checked, files)


class Reply(NamedTuple):
    reads: dict[str, str]
    payload: str
    failure: str


def main() -> None:
    from modellint.engine.stack import run_deep

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # Outside `run_deep` a collection would only delay the end, which the parent waits for.
    try:
        run_deep(_serve)
    except BrokenPipeError:  # The parent was killed.
        pass
    finally:
        sys.stderr.flush()
    os._exit(0)  # Freeing every tree would take longer than the last job.


def _serve() -> None:
    from modellint.engine.runner import Runner

    replies, sys.stdout = sys.stdout, sys.stderr
    if not (first := sys.stdin.readline()):
        return
    setup: Setup = codec.loads(first, Setup)
    files = Files()
    files.buffers = setup.buffers
    runner = Runner(setup.project(files), setup.settings)
    for line in sys.stdin:
        records = [runner.run(job) for job in codec.loads(line, tuple[Job, ...])]
        print(codec.dumps([Reply(one.reads, one.payload(), one.failure) for one in records]), file=replies, flush=True)
