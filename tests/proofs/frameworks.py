"""Asks the real frameworks what a labelled program does. torch and Paddle each get their own process."""

import hashlib
import importlib.metadata
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

WORKER = Path(__file__).with_name("worker.py")
TOLERANCE = 1e-4


class Frameworks:
    def __init__(self, store=None):
        """`store` is a folder that keeps answers between runs, for quick rounds while writing a rule."""
        self._store = store
        self._workers = {}
        self._answers = {}

    def failure(self, case, target):
        """Why the program fails under the target, or "" if it works."""
        return self._ask(case, "scenario" if case.is_scenario else target)["error"]

    def eager_failure(self, case):
        """Why a `build()` program does not even run unconverted, or ""."""
        return "" if case.is_scenario else self._ask(case, "eager")["error"]

    def harm(self, case, fixed, *, safe):
        """What fixing the program made worse, or ""."""
        for name, text in fixed.files.items():
            compile(text, name, "exec")
        if error := self.eager_failure(fixed):
            return f"it no longer runs: {error}"
        if not safe:
            return ""
        if not case.is_scenario:
            before, after = (self._ask(program, "eager")["value"] for program in (case, fixed))
            if before["keys"] != after["keys"]:
                return f"the checkpoint keys changed from {before['keys']} to {after['keys']}"
            if not _close(before["outputs"], after["outputs"]):
                return "the outputs changed"
        failures = {target: self.failure(fixed, target) for target in sorted(case.passes)}
        return "; ".join(f"{target} now fails: {error}" for target, error in failures.items() if error)

    def close(self):
        for worker in self._workers.values():
            worker.communicate()

    def _ask(self, case, action):
        request = json.dumps({"files": case.files, "action": action})
        if request not in self._answers:
            self._answers[request] = json.loads(self._recall(case.framework, request))
        return self._answers[request]

    def _recall(self, framework, request):
        if self._store is None:
            return self._run(framework, request)
        installed = importlib.util.find_spec(framework).origin
        digest = hashlib.sha256(f"{installed}{WORKER.read_text('utf-8')}{request}".encode()).hexdigest()
        path = Path(self._store, digest)
        if not path.exists():
            reply = self._run(framework, request)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(reply, "utf-8")
        return path.read_text("utf-8")

    def _run(self, framework, request):
        if framework not in self._workers:
            self._workers[framework] = subprocess.Popen(
                [sys.executable, "-B", str(WORKER), framework],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            )
        worker = self._workers[framework]
        print(request, file=worker.stdin, flush=True)
        reply = worker.stdout.readline()
        assert reply, f"{framework} could not be started. Install the project's `proofs` extra."
        return reply


def skip_without_tools(case):
    """Only a `# needs:` line excuses a real run. A missing torch or Paddle is a failure."""
    if missing := [need for need in sorted(case.needs - {"torch", "paddle"}) if not _installed(need)]:
        pytest.skip(f"the real run needs {' '.join(missing)}")


def _installed(need):
    name, _, version = need.partition("==")
    if not version:
        return importlib.util.find_spec(name) is not None
    return any(found.version.startswith(version) for found in importlib.metadata.distributions(name=name))


def _close(left, right):
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_close, left, right))
    if isinstance(left, float) and isinstance(right, (int, float)):
        return right == pytest.approx(left, abs=TOLERANCE, rel=1e-5, nan_ok=True)
    return left == right
