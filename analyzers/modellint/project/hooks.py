"""Ask jedi where an import hook finds a package, when no plain lookup does.

jedi starts the environment's interpreter, can be very slow and is not thread-safe. So it gets a process of
its own, a private cache and a time budget. Run as a script, this file is that process.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time

BUDGET_SECONDS = 10.0


class HookFinder:
    def __init__(self, interpreter: str, budget: float = BUDGET_SECONDS) -> None:
        self._interpreter = interpreter
        self._budget = budget
        self._answers: dict[str, str | None] = {}

    def find(self, name: str) -> str | None:
        """The source file of the top-level module `name`."""
        if name not in self._answers:
            started = time.monotonic()
            self._answers[name] = self._ask(name) if self._budget > 0 and name.isidentifier() else None
            self._budget -= time.monotonic() - started
        return self._answers[name]

    def _ask(self, name: str) -> str | None:
        with tempfile.TemporaryDirectory(prefix="modellint-", ignore_cleanup_errors=True) as folder:
            process = subprocess.Popen(
                [sys.executable, "-P", __file__, self._interpreter, name, *_search_path()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                start_new_session=True,
            )
            try:
                path = json.loads(process.communicate(timeout=self._budget)[0])
            except (subprocess.TimeoutExpired, ValueError):
                return None
            finally:
                _stop(process)
        return path if isinstance(path, str) and path.endswith(".py") else None


def _search_path() -> list[str]:
    """Where this process finds jedi: an editor's bundle is only on `sys.path`. Not the checked folder of `-m`."""
    return [path for path in map(os.path.abspath, sys.path) if path != os.getcwd()]


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Stop jedi and the interpreter that it started."""
    if process.poll() is None:
        with contextlib.suppress(OSError):
            if sys.platform != "win32":
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
        process.communicate()


def _answer(interpreter: str, name: str, *search_path: str) -> None:
    sys.path[:] = search_path
    import jedi

    jedi.settings.cache_directory = os.getcwd()
    jedi.settings.auto_import_modules = []
    project = jedi.Project(os.getcwd(), environment_path=interpreter, smart_sys_path=False)
    definitions = jedi.Script(f"import {name}", project=project).goto(follow_imports=True, prefer_stubs=False)
    print(json.dumps(next((str(found.module_path) for found in definitions if found.module_path), None)))


if __name__ == "__main__":
    _answer(*sys.argv[1:])
