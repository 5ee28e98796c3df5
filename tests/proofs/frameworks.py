"""Asks the real frameworks what a labelled program does. torch and Paddle each get their own process."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import io
import json
import os
import subprocess
import sys
import tokenize
from collections import Counter
from pathlib import Path

import pytest

from tests.proofs.labels import ENTRY

WORKER = Path(__file__).with_name("worker.py")
SAFETY = Path(__file__).with_name("safety.py")
TOLERANCE = 1e-4
QUICK = {"torch": ["fx", "script", "trace", "pickle", "deepcopy"], "paddle": ["pickle", "deepcopy"]}
SLOW = {"torch": ["export", "compile"], "paddle": ["to-static"]}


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

    def harm(self, case, fixed, *, safe, every_target=False):
        """What fixing the program made worse, or "". The targets that take a second each are tried only on request."""
        for name, text in fixed.files.items():
            compile(text, name, "exec")
        if error := self.eager_failure(fixed):
            return f"it no longer runs: {error}"
        if not safe:
            return ""
        if (
            harm := self.change(case, fixed)
            or _lost_from_source(case, fixed)
            or self._broken(case, fixed, every_target)
        ):
            return harm
        failures = {target: self.failure(fixed, target) for target in sorted(case.passes)}
        return "; ".join(f"{target} now fails: {error}" for target, error in failures.items() if error)

    def change(self, case, fixed):
        """How the outputs or checkpoint keys of a `build()` program differ after a fix, or ""."""
        if case.is_scenario or (error := self.eager_failure(fixed)):
            return "" if case.is_scenario else f"it no longer runs: {error}"
        before, after = (self._ask(program, "eager")["value"] for program in (case, fixed))
        if before["keys"] != after["keys"]:
            return f"the checkpoint keys changed from {before['keys']} to {after['keys']}"
        return "" if _close(before["outputs"], after["outputs"]) else "the outputs changed"

    def _broken(self, case, fixed, every_target):
        """Saved files, error messages and targets that worked before, whether or not a label says so."""
        is_thorough = every_target or os.environ.get("MODELLINT_EVERY_TARGET")
        targets = [t for t in QUICK[case.framework] + SLOW[case.framework] * bool(is_thorough) if t not in case.breaks]
        request = {"before": case.files, "after": fixed.files, "framework": case.framework, "targets": targets}
        request |= {"is_scenario": case.is_scenario, "warm up": [f"torch.{target}" for target in targets]}
        files = {ENTRY: SAFETY.read_text("utf-8"), "request.json": json.dumps(request)}
        return self._send(case.framework, files, "scenario")["error"]

    def close(self):
        for worker in self._workers.values():
            worker.communicate()

    def _ask(self, case, action):
        return self._send(case.framework, case.files, action)

    def _send(self, framework, files, action):
        request = json.dumps({"files": files, "action": action})
        if request not in self._answers:
            self._answers[request] = json.loads(self._recall(framework, request))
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


def _lost_from_source(case, fixed):
    for name, text in case.files.items():
        if lost := _comments(text) - _comments(fixed.files[name]):
            return f"it drops the comment {next(iter(lost))}"
        if changed := _signatures(ast.parse(text)) - _signatures(ast.parse(fixed.files[name])):
            return f"it changes the signature {min(changed)}"
    return ""


def _comments(text):
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return Counter(token.string.strip() for token in tokens if token.type == tokenize.COMMENT)


def _signatures(scope, prefix=""):
    """The parameters and defaults of each public function. An annotation changes no call, nor does naming a lambda."""
    found = set()
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            found |= _signatures(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.FunctionDef) and (node.name.endswith("__") or not node.name.startswith("_")):
            for parameter in ast.walk(node.args):
                parameter.annotation = None
            node.args.defaults = [
                ast.Constant(...) if isinstance(one, (ast.Lambda, ast.Name, ast.Attribute, ast.Call)) else one
                for one in node.args.defaults
            ]
            found.add(f"{prefix}{node.name}({ast.unparse(node.args)})")
    return found


def _close(left, right):
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_close, left, right))
    if isinstance(left, float) and isinstance(right, (int, float)):
        return right == pytest.approx(left, abs=TOLERANCE, rel=1e-5, nan_ok=True)
    return left == right
