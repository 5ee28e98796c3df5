"""Does jobs in this process, and keeps what they share for as long as memory allows."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from modellint.engine import problems
from modellint.engine.records import Cancelled, Job, Record
from modellint.engine.results import FileResult
from modellint.engine.scope import ANYTHING, LOADERS
from modellint.engine.stack import collect_and_keep, collect_young
from modellint.project import Project, Unusable
from modellint.settings import Settings
from modellint.tools import TOOLS

if TYPE_CHECKING:
    from modellint.engine.evaluate import Evaluator
    from modellint.engine.retyping import Retyped

# Characters of source, about 350,000 lines. Past this, everything is dropped and read again on demand.
_HELD_CHARACTERS = 14_000_000
_MAX_MESSAGE = 300


class Runner:
    def __init__(self, project: Project, settings: Settings) -> None:
        self.project = project
        self._settings = settings
        self._evaluator: Evaluator | None = None
        self.done: set[Job] = set()
        """What these jobs read is in memory."""

    def run(self, job: Job) -> Record:
        work = {"result": self._result, "problems": self._problems, "imports": self._imports}[job.kind]
        return self._recorded(job, work)

    def retype(self, job: Job, retyped: "Retyped") -> Record | None:
        """A provisional result, or None where the edit calls for a full one."""
        record = self._recorded(job, lambda path: self._own_evaluator().retype(path, retyped))
        return record if record.has_value else None

    def _recorded(self, job: Job, work: Callable[[str], Any]) -> Record:
        """An internal error costs this job only."""
        project = self.project
        if project.held() > _HELD_CHARACTERS:
            self._release()
        else:
            collect_young()
        project.reads = reads = {job.path}
        value, failure = None, ""
        try:
            value = work(job.path)
        except Cancelled:
            raise
        except Exception as error:
            failure = _describe(error)
            self._evaluator = None  # It may have stopped halfway through a change.
        self.done.add(job)
        state = project.files.state
        return Record({path: state(path) for path in reads | project.reads}, value, failure=failure)

    def forget(self, paths: set[str]) -> None:
        self.project.forget(paths)
        if self._evaluator:
            self._evaluator.forget(paths)

    def _release(self) -> None:
        from modellint.shapes.memos import forget_arithmetic

        self._evaluator, self.done = None, set()
        self.project.release()
        forget_arithmetic()
        collect_and_keep()

    def _result(self, path: str) -> Any:
        declares = any(deployment.file == path for deployment in self._settings.deployments)
        if not declares and ((module := self.project.module(path)) is None or module.source is None):
            return FileResult(path, ())
        return self._own_evaluator().deployments() if declares else self._own_evaluator().evaluate(path)

    def _own_evaluator(self) -> "Evaluator":
        if self._evaluator is None:
            from modellint.engine.evaluate import Evaluator

            self._evaluator = Evaluator(self.project, self._settings)
        return self._evaluator

    def _problems(self, path: str) -> Any:
        module = self.project.module(path)
        if module is None:
            return (problems.unusable(path, Unusable("unreadable", "it does not exist")),)
        return problems.of_module(module)

    def _imports(self, path: str) -> Any:
        """The files that the import statements of `path` name, and the toolchains, by their names."""
        project = self.project
        module = project.module(path)
        if module is None or module.source is None:
            return ()
        found = []
        for name, level, members in module.source.imports:
            found.append(imported := project.resolve(module, name, level))
            if not members:  # `import a.b` binds `a`.
                found.append(project.resolve(module, name.partition(".")[0]))
            elif imported and imported.is_package:
                found += (project.submodule(imported, member) for member in members if member != "*")
        packages = {name.partition(".")[0] for name, level, _ in module.source.imports if not level}
        toolchains = {name for name in packages & TOOLS.keys() if TOOLS[name].toolchain}
        anything = {ANYTHING for _ in packages & LOADERS}
        return tuple(sorted({one.path for one in found if one} | toolchains | anything))


def _describe(error: Exception) -> str:
    """One line. A full libcst exception can hold a hundred megabytes of tree."""
    detail = error.args[0] if error.args and isinstance(error.args[0], str) else ""
    place = ""
    if frame := error.__traceback__:
        while frame.tb_next:
            frame = frame.tb_next
        place = f" (at {os.sep.join(frame.tb_frame.f_code.co_filename.split(os.sep)[-2:])}:{frame.tb_lineno})"
    if os.environ.get("MODELLINT_DEBUG"):
        import traceback

        traceback.print_tb(error.__traceback__, limit=-40)
    return f"{type(error).__name__}: {detail[:_MAX_MESSAGE]}".removesuffix(": ") + place
