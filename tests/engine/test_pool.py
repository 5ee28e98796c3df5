"""One job equals many, and workers never outlive their use."""

import signal
import subprocess
import threading

import pytest

from modellint.engine import Cancelled, pool, session
from modellint.engine.records import Job
from tests.engine.workspace import BASE, LAMBDA, MODEL, SCRIPT, TRACE, places
from tests.syntax.mutation import CASES


@pytest.fixture
def workers(monkeypatch):
    """The processes that get started, however small the project is."""
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)

    monkeypatch.setattr(pool.subprocess, "Popen", Recorded)
    monkeypatch.setattr(session, "_BYTES_PER_WORKER", 1)
    return started


def test_one_job_equals_many(workspace, workers):
    for case in sorted(CASES.rglob("*.py"))[::4]:
        workspace.write(case.relative_to(CASES.parent), case.read_bytes())
    workspace.write("broken.py", b"\xff")
    workspace.settings = workspace.settings._replace(targets=("fx", "pickle"), verdicts=True)
    one = workspace.cold()
    assert not workers
    assert {"ML3", "ML4", "ML9"} <= {family for family, _, _ in places(one)}
    assert workspace.check(workspace.session(cache=True, jobs=3)) == one
    assert [worker.returncode is not None for worker in workers] == [True] * 3
    workspace.write("empty.py", "")
    assert workspace.cached() == one
    assert workspace.redone == 1


def test_workers_see_buffers_and_the_session_sees_later_edits(workspace, workers):
    live = workspace.session(jobs=2)
    live.set_text(workspace.path("train.py"), SCRIPT.format(TRACE))
    assert places(workspace.check(live)) == [("ML4", "model.py", 11)]
    workspace.write("base.py", BASE.format(LAMBDA))
    assert places(workspace.check(live)) == [("ML3", "base.py", 7), ("ML4", "model.py", 11)]
    assert workspace.redone == 3


def test_a_small_run_stays_in_process(workspace, monkeypatch):
    monkeypatch.setattr(pool, "Pool", None)
    assert workspace.check(workspace.session(jobs=8)) == workspace.cold()


def test_a_worker_that_dies_costs_one_file(workspace, workers, monkeypatch):
    crash = (
        "import os, sys; sys.path[:] = sys.argv[1:]; from modellint.engine.runner import Runner; run = Runner.run;"
        "Runner.run = lambda self, job: os._exit(9) if job.path.endswith('model.py') else run(self, job);"
    )
    monkeypatch.setattr(pool, "_START", crash + pool._START)
    workspace.write("other.py", "def f(:\n")
    analysis = workspace.check(workspace.session(jobs=2))
    assert analysis.failures == ((workspace.path("model.py"), "The worker process ended with status 9"),)
    assert [finding.code for finding in analysis.findings] == ["ML901"]


def test_without_processes_the_work_is_done_here(workspace, workers, monkeypatch):
    monkeypatch.setattr(pool.sys, "executable", workspace.path("missing"))
    assert workspace.check(workspace.session(jobs=2)) == workspace.cold()


@pytest.mark.parametrize("error", [KeyboardInterrupt, Cancelled])
def test_giving_up_leaves_no_worker(workspace, workers, error):
    for number in range(40):
        workspace.write(f"model{number}.py", MODEL)
    asked, left = threading.Event(), threading.Event()

    def progress(done, total):
        asked.set()
        if error is KeyboardInterrupt and not left.is_set():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            left.wait()

    files, cancelled = workspace.files(), asked.is_set if error is Cancelled else None
    # A suite that a shell starts in the background inherits SIGINT as ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(error):
            workspace.session(jobs=2).check(files, files, progress=progress, cancelled=cancelled)
        assert workers
        assert all(worker.poll() is not None for worker in workers)
    finally:
        left.set()
        signal.signal(signal.SIGINT, inherited)


def test_shares_are_even_and_keep_neighbours_together():
    sizes = {(Job("result", f"/{folder}/{size}.py"),): size for folder in "abcd" for size in (1, 5, 3)}
    first, second = ([batch[0].path for batch in stretch] for stretch in pool.share(sizes, 2))
    assert first == ["/a/5.py", "/a/3.py", "/a/1.py", "/b/5.py", "/b/3.py", "/b/1.py"]
    assert len(second) == 6
