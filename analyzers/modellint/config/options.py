"""Options as they are given, and the configuration that they add up to."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from modellint.config.errors import ConfigError, did_you_mean
from modellint.config.patterns import Patterns
from modellint.config.selectors import Selection, check_selectors, specificity
from modellint.findings import Severity
from modellint.settings import Deployment, Settings
from modellint.targets import TARGETS, in_order

Words = tuple[str, ...]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
PLATFORMS = ("linux", "macos", "windows")
DEFAULT_EXCLUDE = (
    *(".bzr", ".git", ".hg", ".svn", ".direnv", ".eggs", ".nox", ".pixi", ".pyenv", ".tox", ".venv"),
    *(".ipynb_checkpoints", ".modellint_cache", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".vscode"),
    *("__pycache__", "__pypackages__", "dist-packages", "node_modules", "site-packages"),
)
# Skipped by default too, unless they are part of a package: `dist` is also short for "distributed".
OUTPUT_FOLDERS = ("_build", "dist", "venv")


class Options(NamedTuple):
    """One layer: a file, the command line or the editor's settings. None leaves the choice to the layer below."""

    targets: Words | None = None
    models: Words | None = None
    deployments: tuple[Deployment, ...] | None = None
    only: Words | None = None
    """The names of the deployments that are all that is checked. No file can set it."""
    select: Words | None = None
    extend_select: Words | None = None
    ignore: Words | None = None
    severity: Mapping[str, Severity] | None = None
    exclude: Words | None = None
    extend_exclude: Words | None = None
    force_exclude: bool | None = None
    respect_gitignore: bool | None = None
    per_file_ignores: Mapping[str, Words] | None = None
    python: str | None = None
    src: Words | None = None
    fx_leaves: Words | None = None
    platforms: Words | None = None
    baseline: str | None = None
    """An empty string switches off the baseline of the layer below."""
    cache_dir: str | None = None
    fail_on_unknown: bool | None = None
    exact: bool | None = None

    def validated(self, folder: str) -> "Options":
        """Refuse unknown names, and make paths absolute. `folder` is what they are relative to."""
        check_targets(self.targets or ())
        for platform in self.platforms or ():
            if platform not in PLATFORMS:
                hint = did_you_mean({"darwin": "macos", "win32": "windows"}.get(platform, platform), PLATFORMS)
                raise ConfigError(f"Unknown platform `{platform}`.{hint} The platforms are {', '.join(PLATFORMS)}.")
        for selectors in (self.select, self.extend_select, self.ignore, self.severity):
            check_selectors(selectors or ())
        for selectors in (self.per_file_ignores or {}).values():
            check_selectors(selectors)
        for rule, level in (self.severity or {}).items():
            if level not in SEVERITIES:
                hint = did_you_mean(level, SEVERITIES)
                raise ConfigError(f"Unknown severity `{level}` for `{rule}`.{hint} Use error, warning or info.")
        return self._replace(
            python=_environment(self.python, folder) if self.python else None,
            src=self.src and tuple(_absolute(path, folder) for path in self.src),
            baseline=self.baseline and _absolute(self.baseline, folder),
            cache_dir=_absolute(self.cache_dir, folder) if self.cache_dir else None,
        )


def check_targets(targets: Words) -> None:
    for target in targets:
        if target not in TARGETS:
            is_several = "," in target or " " in target.strip()
            hint = " Give each as a string of its own." if is_several else did_you_mean(target, TARGETS)
            raise ConfigError(f"Unknown target `{target}`.{hint} The targets are {', '.join(TARGETS)}.")


def _absolute(path: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))


def _environment(name: str, folder: str) -> str:
    """A path, or a bare command such as `python3`."""
    path = _absolute(name, folder)
    if os.path.exists(path) or os.path.dirname(name):
        return path
    import shutil

    return shutil.which(name) or path


def _narrowed(deployments: Iterable[Deployment], flags: Options) -> Iterator[Deployment]:
    """Flags ask for less. The file's own `targets` do not limit a deployment."""
    for deployment in deployments:
        if deployment.name in flags.only if flags.only else not flags.models:
            kept = tuple(target for target in deployment.targets if not flags.targets or target in flags.targets)
            yield deployment._replace(targets=kept)


class Config:
    """What applies to one project: its file, then the overrides."""

    def __init__(self, path: str | None, file: Options, folder: str, overrides: Options, cwd: str) -> None:
        self.path = path
        self.file = file
        self.overrides = overrides
        chosen = file._replace(**{key: value for key, value in overrides._asdict().items() if value is not None})
        if chosen.python and not os.path.exists(chosen.python):
            origin = "" if overrides.python else f"{path}: "
            raise ConfigError(f"{origin}The Python environment `{chosen.python}` does not exist.")
        self.settings = Settings(
            targets=in_order((overrides if chosen.only else chosen).targets or ()),
            models=(overrides if chosen.only else chosen).models or (),
            deployments=tuple(_narrowed(chosen.deployments or (), overrides)),
            only_deployments=bool(chosen.only),
            python=chosen.python,
            source_roots=chosen.src or (),
            fx_leaves=chosen.fx_leaves or (),
            platforms=chosen.platforms or (),
            exact=bool(chosen.exact),
        )
        self.baseline = chosen.baseline or None
        self.cache_dir = chosen.cache_dir
        self.fail_on_unknown = bool(chosen.fail_on_unknown)
        self.force_exclude = bool(chosen.force_exclude)
        self.respect_gitignore = chosen.respect_gitignore is not False

        layers = ((file, folder), (overrides, cwd))
        self.selection = Selection(
            [(layer.select, layer.extend_select or (), layer.ignore or ()) for layer, _ in layers]
        )
        globs = DEFAULT_EXCLUDE if chosen.exclude is None else chosen.exclude
        self.exclude = Patterns(
            [(glob, folder if overrides.exclude is None else cwd) for glob in globs]
            + [(glob, base) for layer, base in layers for glob in layer.extend_exclude or ()],
            OUTPUT_FOLDERS if chosen.exclude is None else (),
        )
        self._severities = {**(file.severity or {}), **(overrides.severity or {})}
        self._per_file = [
            (Patterns([(glob.removeprefix("!"), base)]), glob.startswith("!"), base, selectors)
            for layer, base in layers
            for glob, selectors in (layer.per_file_ignores or {}).items()
        ]

    def enables(self, code: str, name: str, path: str) -> bool:
        """Whether a rule is reported in a file."""
        return self.selection.includes(code, name) and not any(
            any(specificity(selector, code, name) for selector in selectors) and patterns.covers(path, base) != negated
            for patterns, negated, base, selectors in self._per_file
        )

    def severity(self, code: str, name: str) -> Severity | None:
        """The level that the user set for a rule. The most specific selector decides."""
        best = max(self._severities, key=lambda selector: specificity(selector, code, name), default="")
        return self._severities[best] if best and specificity(best, code, name) else None
