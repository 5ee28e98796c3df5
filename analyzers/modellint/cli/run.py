"""One run of `check`, from its flags to its exit status."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from modellint.checker import Outcome
from modellint.checker.verdicts import plural
from modellint.cli import CLEAN, FINDINGS, TROUBLE, terminal
from modellint.cli.baselines import warn_of_unused_baseline, write_baselines
from modellint.cli.formats import coverage, github, records, statistics, text
from modellint.cli.options import deliver, existing, make_checker, report_failures, warn_of_gaps
from modellint.cli.places import Places
from modellint.cli.progress import ProgressBar
from modellint.cli.summary import summary
from modellint.config.options import SEVERITIES
from modellint.findings import Analysis

if TYPE_CHECKING:
    from modellint.cli.fixing import Fixer
    from modellint.cli.stdin import Input


class CheckRun:
    def __init__(self, paths: Sequence[str], flags: Mapping[str, Any]) -> None:
        self._flags = flags
        self._checker = make_checker(
            flags,
            use_baseline=not (flags["no_baseline"] or flags["write_baseline"]),
            every_finding=flags["write_baseline"] or flags["add_ignore"],
        )
        self._edits = flags["fix"] or flags["diff"] or flags["add_ignore"]
        self._input: Input | None = None
        if flags["stdin_filename"] or "-" in paths:
            self._input = self._read_input(paths)
        self._paths = [self._input.path] if self._input else existing(paths)
        # The fixed code takes standard output, so the findings move to standard error.
        self._filters_input = bool(self._input and self._edits and not flags["diff"])
        stream = sys.stderr if self._filters_input else sys.stdout
        self._style = terminal.style_for(None if flags["output_file"] else stream, flags["color"])

    def _read_input(self, paths: Sequence[str]) -> "Input":
        from modellint.cli.stdin import read_input

        name = self._flags["stdin_filename"]
        if any(path not in ("-", name) for path in paths):
            raise click.UsageError("Standard input cannot be checked together with other paths.")
        return read_input(self._checker, name or "-")

    def execute(self) -> int:
        flags = self._flags
        if flags["show_files"]:
            files = self._checker.files(self._paths)
            deliver("".join(terminal.plain(path) + "\n" for path in files), flags["output_file"])
            return CLEAN
        outcome = self._check()
        if not flags["quiet"]:
            warn_of_gaps(outcome)
        if flags["write_baseline"]:
            return write_baselines(self._checker, outcome, quiet=flags["quiet"])
        if not flags["no_baseline"] and not flags["quiet"]:
            warn_of_unused_baseline(self._checker, outcome)
        if not self._edits:
            return self._report(outcome, 0)
        return self._edit(outcome)

    def _check(self) -> Outcome:
        with ProgressBar(quiet=self._flags["quiet"]) as progress:
            outcome = self._checker.run(self._paths, progress=progress)
        if self._input and self._input.problem and outcome.files:
            return outcome._replace(analysis=Analysis((self._input.problem,)))
        levels = SEVERITIES[: SEVERITIES.index(self._flags["min_severity"]) + 1]
        findings = tuple(finding for finding in outcome.analysis.findings if finding.severity in levels)
        return outcome._replace(analysis=outcome.analysis._replace(findings=findings))

    def _edit(self, outcome: Outcome) -> int:
        from modellint.cli.finishing import Jobs
        from modellint.cli.fixing import Fixer

        flags = self._flags
        given = self._input.draft if self._input else None
        fixer = Fixer(
            self._checker, self._check, unsafe=flags["unsafe_fixes"], suppress=flags["add_ignore"], given=given
        )
        start, outcome = outcome, fixer.converge(outcome)
        jobs = Jobs(flags, self._paths, start) if fixer.fixed and self._judges_models(start) else None
        if jobs and flags["only_complete"]:
            outcome = fixer.keep_complete(jobs)
        if flags["diff"]:
            status = self._diff(fixer, outcome)
            terminal.write(jobs.summary(fixer.changed) if jobs and not flags["quiet"] else "", err=True)
            return status
        if self._input:
            terminal.write(fixer.changed[0].data if fixer.changed else self._input.data)
        else:
            outcome = fixer.save(outcome)
        status = self._report(outcome, fixer.fixed)
        if jobs and flags["output_format"] in ("full", "concise") and not flags["quiet"]:
            terminal.write(jobs.summary(fixer.changed))
        return TROUBLE if fixer.could_not_write else status

    def _judges_models(self, outcome: Outcome) -> bool:
        """It takes another analysis, so it is left out where nobody would read it, or no target was asked for."""
        flags, settings = self._flags, [project.config.settings for project in outcome.projects]
        is_read = not flags["quiet"] and (flags["diff"] or flags["output_format"] in ("full", "concise"))
        has_goal = any(own.targets or own.only_deployments for own in settings)
        return bool(flags["only_complete"] or (is_read and has_goal and not self._input and not flags["add_ignore"]))

    def _diff(self, fixer: "Fixer", outcome: Outcome) -> int:
        from modellint.cli.formats import diff

        flags, places, drafts = self._flags, Places(self._checker), fixer.changed
        exact = not self._style.enabled and (bool(flags["output_file"]) or diff.goes_to_a_file())
        names = [places.path(draft.path).replace(os.sep, "/") for draft in drafts]
        patch = b"".join(diff.render(draft, name, self._style, exact=exact) for draft, name in zip(drafts, names))
        deliver(patch, flags["output_file"])
        # A file that could not be read has no diff, but must not pass in silence.
        terminal.write(text.concise(outcome.unread, places, terminal.style_for(sys.stderr, flags["color"])), err=True)
        if not flags["quiet"]:
            verb = "suppress" if flags["add_ignore"] else "fix"
            line = f"Would {verb} {plural(fixer.fixed, 'finding')} in {plural(len(drafts), 'file')}."
            unsafe = sum(
                bool(finding.fix and finding.fix.applicability == "unsafe") for finding in outcome.analysis.findings
            )
            more = f" `--unsafe-fixes` would fix {unsafe} more." if unsafe and not flags["unsafe_fixes"] else ""
            terminal.write(line + more + "\n", err=True)
        self._explain_failure(outcome)
        return self._status(outcome, failing=bool(drafts))

    def _report(self, outcome: Outcome, fixed: int) -> int:
        flags, findings = self._flags, outcome.analysis.findings
        deliver(self._render(outcome), flags["output_file"], err=self._filters_input)
        if flags["output_format"] in ("full", "concise") and not flags["quiet"]:
            verb = "Suppressed" if flags["add_ignore"] else "Fixed"
            done = self._style(f"{verb} {plural(fixed, 'finding')}.", "good") + "\n" if fixed else ""
            terminal.write(done + summary(outcome, flags["unsafe_fixes"], self._style), err=self._filters_input)
            terminal.write(self._coverage(outcome, self._style), err=self._filters_input)
        else:
            self._explain_failure(outcome)
        failing = any(finding.severity != "info" for finding in findings)
        return self._status(outcome, failing=failing or bool(fixed and flags["exit_non_zero_on_fix"]))

    def _coverage(self, outcome: Outcome, style: terminal.Style) -> str:
        return coverage.render(outcome.analysis.coverage, Places(self._checker), style, failing=outcome.fails_on_gaps)

    def _explain_failure(self, outcome: Outcome) -> None:
        """Where there is no summary, a run that its gaps fail must still say why."""
        if outcome.fails_on_gaps:
            terminal.write(self._coverage(outcome, terminal.style_for(sys.stderr, self._flags["color"])), err=True)

    def _render(self, outcome: Outcome) -> str:
        flags, findings, places = self._flags, outcome.analysis.findings, Places(self._checker)
        match flags["output_format"], flags["statistics"]:
            case "json", True:
                return statistics.as_json(findings, flags["unsafe_fixes"])
            case _, True:
                return statistics.as_text(findings, flags["unsafe_fixes"], self._style)
            case "json", _:
                return records.render(findings, places)
            case "github", _:
                return github.render(findings, places)
            case "sarif", _:
                from modellint.cli.formats import sarif

                return sarif.render(outcome.analysis, places)
            case "concise", _:
                return text.concise(findings, places, self._style)
            case _:
                return text.full(findings, places, self._style, group=not flags["no_group"])

    def _status(self, outcome: Outcome, *, failing: bool) -> int:
        report_failures(outcome, Places(self._checker))
        if outcome.analysis.failures:
            return TROUBLE
        return FINDINGS if (failing or outcome.fails_on_gaps) and not self._flags["exit_zero"] else CLEAN
