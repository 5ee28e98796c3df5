"""The one entry point behind the command line and the editor."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from modellint.checker.baseline import Baseline
from modellint.checker.causes import one_for_each_cause
from modellint.checker.coverage import whole_coverage
from modellint.checker.discovery import Discovery, Project
from modellint.checker.documents import Documents, is_notebook
from modellint.checker.filters import model_by_cell, visible
from modellint.checker.notebook import Notebook
from modellint.config import Config, ConfigError, Options, Resolver
from modellint.config.deployments import no_such_deployment
from modellint.config.resolver import installed_in, stamp
from modellint.config.selectors import SUPPRESSION_RULES
from modellint.engine import BadEnvironment, Session
from modellint.findings import Analysis, Finding, Shapes
from modellint.settings import Settings
from modellint.targets import in_order

Progress = Callable[[int, int], None]
Cancel = Callable[[], bool]


class Outcome(NamedTuple):
    """An analysis, with what a summary of it needs."""

    analysis: Analysis
    projects: list[Project]
    baselined: int
    """How many findings a baseline hid."""
    fails_on_gaps: bool = False
    """Whether something was not followed, and `fail-on-unknown` is set for any of the projects."""

    @property
    def files(self) -> list[str]:
        return [path for project in self.projects for path in project.reported]

    @property
    def unread(self) -> list[Finding]:
        """The findings that say some input was not checked."""
        findings = self.analysis.findings
        return [found for found in findings if found.code.startswith("ML9") and found.name not in SUPPRESSION_RULES]


class _Live(NamedTuple):
    session: Session
    key: tuple[Settings, str | None]
    texts: dict[str, str]
    """What the session has been given in place of the disk."""


class Checker:
    """Keep one alive and call `check` as often as you like, from one thread at a time.

    It notices edits to files, configuration included. Call `refresh` when files appear or vanish, or a
    .gitignore changes. Bad options, configuration files and baselines raise ConfigError.
    """

    def __init__(
        self,
        overrides: Options | None = None,
        *,
        cwd: str | None = None,
        isolated: bool = False,
        config_file: str | None = None,
        trusted: bool = True,
        cache: bool = True,
        jobs: int = 1,
        verdicts: bool = False,
        every_factory: bool = False,
        shapes: bool = False,
        drafts: bool = False,
        use_baseline: bool = True,
        every_finding: bool = False,
    ) -> None:
        self.cwd = os.path.abspath(cwd or os.getcwd())
        self.documents = Documents()
        self._resolver = Resolver(
            overrides or Options(), self.cwd, isolated=isolated, file=config_file, trusted=trusted
        )
        self._discovery = Discovery(self._resolver, self.cwd, trusted=trusted)
        self.is_provisional = False
        self._trusted = trusted
        self._cache = cache
        self._jobs = jobs
        self._extra: dict[str, Any] = {"verdicts": verdicts, "every_factory": every_factory, "shapes": shapes}
        self._extra |= {"drafts": True, "deployments": (), "targets": ()} if drafts else {}
        self._use_baseline = use_baseline
        self._every_finding = every_finding
        """Whether findings that share a cause stay apart, as a baseline and suppressions must list them."""
        self._sessions: dict[str, _Live] = {}
        self._joined: dict[str, str] = {}
        self._baselines: dict[str, tuple[object, Baseline]] = {}

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.cwd, path))

    def set_text(self, path: str, text: str | None) -> None:
        """Check this text in place of the file, which need not exist. None returns to the disk."""
        path = self.absolute(path)
        self.documents.open_notebooks.pop(path, None)
        if text is None:
            self.documents.buffers.pop(path, None)
        else:
            self.documents.buffers[path] = text

    def set_notebook(self, path: str, notebook: Notebook | None) -> None:
        """As `set_text`. Findings have positions in `notebook.text`, and only fixes that fit its cells."""
        self.set_text(path, notebook.text if notebook else None)
        if notebook:
            self.documents.open_notebooks[self.absolute(path)] = notebook

    def join(self, path: str, beside: str) -> None:
        """While `path` has a text set, report on it wherever `beside` is reported on. For a file that a fix wrote."""
        self._joined[path] = self._joined.get(beside, beside)

    def refresh(self) -> None:
        """Look for files and configuration afresh. What was analysed is kept."""
        self._resolver.forget()
        self._discovery = Discovery(self._resolver, self.cwd, trusted=self._trusted)

    def config(self, path: str) -> Config:
        """The configuration of a file or folder."""
        path = self.absolute(path)
        return self._resolver.config(path if os.path.isdir(path) else os.path.dirname(path))

    def is_excluded(self, path: str) -> bool:
        """Whether the path is installed, excluded or ignored by git. `check` checks it all the same if named."""
        return self._discovery.is_excluded(self.absolute(path))

    def files(self, paths: Sequence[str]) -> list[str]:
        """The files that `check` would report on."""
        projects, _ = self._discovery.projects([self.absolute(path) for path in paths])
        return sorted(path for project in projects for path in project.reported)

    def check(
        self,
        paths: Sequence[str],
        *,
        progress: Progress | None = None,
        cancelled: Cancel | None = None,
        provisional: bool = False,
    ) -> Analysis:
        """The findings in these files and folders, sorted by place. Raises `engine.Cancelled` when told to.

        With `provisional`, outdated evidence from other files will do. `is_provisional` says whether any was used.
        """
        return self.run(paths, progress=progress, cancelled=cancelled, provisional=provisional).analysis

    def run(
        self,
        paths: Sequence[str],
        *,
        progress: Progress | None = None,
        cancelled: Cancel | None = None,
        provisional: bool = False,
    ) -> Outcome:
        """As `check`, with more detail."""
        self.is_provisional = False
        if self._resolver.is_stale():
            self.refresh()
        projects, problems = self._discovery.projects([self.absolute(path) for path in paths])
        projects = [self._with_joined(project, projects) for project in projects] if self._joined else projects
        _check_names([project.config for project in projects])
        baselines = [self._baseline(project.config) for project in projects]
        findings = [problem for problem in problems if self._enables(problem)]
        analyses: list[Analysis] = []
        done, total, baselined = 0, sum(len(project.files) for project in projects), 0
        for project, baseline in zip(projects, baselines):
            share = progress and _share_of(progress, done, len(project.files), total)
            analysis = self._analyse(project, share, cancelled, provisional)
            analyses.append(analysis)
            done += len(project.files)
            for path, shown in self._by_file(project, analysis).items():
                new = baseline.new(shown, self.documents.lines(path)) if baseline and shown else shown
                baselined += len(shown) - len(new)
                findings += new if self._every_finding else one_for_each_cause(new)
        of_folders = all(os.path.isdir(self.absolute(path)) for path in paths)
        united = Analysis(
            tuple(sorted(dict.fromkeys(findings), key=lambda finding: (finding.location, finding.code))),
            tuple(dict.fromkeys(model_by_cell(model, self.documents) for one in analyses for model in one.models)),
            in_order({target for analysis in analyses for target in analysis.inferred_targets}),
            tuple(failure for analysis in analyses for failure in analysis.failures),
            whole_coverage(projects, [one.coverage for one in analyses], self.documents, of_folders=of_folders),
            Shapes(
                tuple(named for analysis in analyses for named in analysis.shapes.names),
                tuple(table for analysis in analyses for table in analysis.shapes.tables),
            ),
            tuple(draft for analysis in analyses for draft in analysis.drafts),
        )
        configs = [project.config for project in projects] or [self.config(path) for path in paths]
        is_blind = bool(united.coverage.gaps) and any(config.fail_on_unknown for config in configs)
        return Outcome(united, projects, baselined, is_blind)

    def _with_joined(self, project: Project, every: list[Project]) -> Project:
        own = {path for path, by in self._joined.items() if by in project.reported and path in self.documents.buffers}
        own = own.difference(*(other.reported for other in every))
        return project._replace(reported=sorted({*project.reported, *own}), files=sorted({*project.files, *own}))

    def warm_up(self, cancelled: Cancel) -> None:
        """Use idle time to prepare for edits to the buffers. Raises `engine.Cancelled` when told to."""
        for live in self._sessions.values():
            live.session.warm_up(self.documents.buffers, cancelled)

    def _analyse(
        self, project: Project, progress: Progress | None, cancelled: Cancel | None, provisional: bool
    ) -> Analysis:
        session = self._session(project)
        try:
            analysis = session.check(
                project.reported, project.files, progress=progress, cancelled=cancelled, provisional=provisional
            )
        except BadEnvironment as error:
            raise ConfigError(str(error)) from None
        self.is_provisional |= session.is_provisional
        return analysis

    def _enables(self, finding: Finding) -> bool:
        path = finding.location.filename
        return self.config(path).enables(finding.code, finding.name, path)

    def _by_file(self, project: Project, analysis: Analysis) -> dict[str, list[Finding]]:
        found: dict[str, list[Finding]] = {}
        for path in project.reported:
            problem = self.documents.problem(path)
            found[path] = [problem] if problem else []
        for finding in analysis.findings:
            found.setdefault(finding.location.filename, []).append(finding)
        unsure = set(found) if self.is_provisional else {failure.filename for failure in analysis.failures}
        return {
            path: visible(path, findings, project.config, self.documents, analysis.inferred_targets, path in unsure)
            for path, findings in found.items()
        }

    def _baseline(self, config: Config) -> Baseline | None:
        path = config.baseline
        if not path or not self._use_baseline:
            return None
        if path not in self._baselines or self._baselines[path][0] != stamp(path):
            self._baselines[path] = (stamp(path), Baseline.load(path))
        return self._baselines[path][1]

    def _session(self, project: Project) -> Session:
        root = project.home.root
        settings = project.config.settings._replace(**self._extra)
        cache_dir = self._cache_dir(project)
        live = self._sessions.get(root)
        if live is None or live.key != (settings, cache_dir):
            session = Session(settings, root, cache_dir=cache_dir, jobs=self._jobs, trusted=self._trusted)
            live = self._sessions[root] = _Live(session, (settings, cache_dir), {})
        texts = {path: self.documents.text(path) for path in project.files if is_notebook(path)}
        texts |= self.documents.buffers
        for path in {*texts, *live.texts}:
            if texts.get(path) != live.texts.get(path):
                live.session.set_text(path, texts.get(path))
        live.texts.clear()
        live.texts.update(texts)
        return live.session

    def _cache_dir(self, project: Project) -> str | None:
        if not self._cache:
            return None
        if project.config.cache_dir:
            return project.config.cache_dir
        root = project.home.root
        if installed_in(root) or self._discovery.is_shared(root):
            return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "modellint")
        return os.path.join(root, ".modellint_cache")


def _check_names(configs: list[Config]) -> None:
    """Each name given to `--deployment` must be declared by one of the projects."""
    declared = [one.name for config in configs for one in config.overrides.deployments or config.file.deployments or ()]
    for name in [name for config in configs[:1] for name in config.overrides.only or () if name not in declared]:
        raise no_such_deployment(name, declared)


def _share_of(progress: Progress, before: int, size: int, total: int) -> Progress:
    """One project's progress as a stretch of the whole run's."""
    return lambda done, of: progress(before + size * done // max(of, 1), total)
