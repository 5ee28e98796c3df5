"""Carries out one request, and appends each step's result to a file at once, so that a crash loses only one."""

from __future__ import annotations

import faulthandler
import inspect
import json
import os
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import IO, Any, NoReturn

from . import scripts
from .baseline import Baseline, change, measure
from .onnx_files import missing_packages
from .places import Watch, model_file
from .subject import Subject, Unusable, overlay
from .trial import Trial


def run(request_path: str) -> None:
    with open(request_path, encoding="utf-8") as file:
        request = json.load(file)
    warnings.simplefilter("ignore")
    with open(request["results"], "a", encoding="utf-8") as results, open(request["stacks"], "w") as stacks:

        def conclude(find: Callable[[], Subject]) -> NoReturn:
            try:
                _steps(find(), request, results, stacks)
            except Unusable as problem:
                _emit(results, unusable=problem.fault)
            except BaseException:  # A script around this must not catch it and go on.
                traceback.print_exc()
                os._exit(1)
            _emit(results, finished=True)
            os._exit(0)  # A thread that the model left running must not keep the process alive.

        _begin("", request, results, stacks)
        if request["texts"]:
            overlay(request["texts"])
        if request["is_script"]:
            conclude(lambda: scripts.run(request, lambda call: conclude(lambda: scripts.ScriptSubject(request, call))))
        conclude(lambda: Subject(request))


def _begin(step: str, request: dict[str, Any], results: IO[str], stacks: IO[str]) -> None:
    _emit(results, begin=step)
    faulthandler.enable(stacks, all_threads=False)  # Again each time: frameworks install their own handlers.
    faulthandler.dump_traceback_later(request["timeout"], exit=True, file=stacks)


def _steps(subject: Subject, request: dict[str, Any], results: IO[str], stacks: IO[str]) -> None:
    faulthandler.enable(stacks, all_threads=False)
    framework = subject.framework
    known = framework.targets + framework.on_request
    targets = [target for target in request["targets"] or framework.targets if target in known]
    targets = [subject.only_target] if subject.only_target else targets
    if "onnx" in targets and (missing := " ".join(missing_packages(framework.library))):
        raise Unusable(f"The target onnx needs more packages in {sys.executable}: pip install {missing}")
    original = _load(request["original"]) if request["original"] else None
    subject.weights = original.weights if original else {}
    watch = Watch()
    for path, row in subject.call_lines:
        watch.lines.setdefault(path, set()).add(row)
    baseline = measure(subject, request, watch)
    if request["keep_weights"]:
        with open(request["keep_weights"], "wb") as file:
            pickle.dump(tuple(baseline), file)
    changed = change(original, baseline, request["tolerance"]) if original else ""
    _emit(results, model={**_identity(subject), "targets": targets, "ran": _ran(watch), "changed": changed})
    for target in () if changed else targets:
        if target not in request["done"]:
            _begin(target, request, results, stacks)
            trial = scripts.ScriptTrial if subject.only_target else Trial
            _emit(results, target=target, checks=trial(subject, baseline, target, request["tolerance"]).run())


def _identity(subject: Subject) -> dict[str, Any]:
    root = subject.root_class
    try:
        defined_in = model_file(inspect.getfile(root))
    except (TypeError, OSError):
        defined_in = None
    return {
        "framework": subject.framework.name,
        "version": str(subject.framework.library.__version__),
        "root": root.__name__,
        "root_file": defined_in,
        "entry_file": subject.file and os.path.realpath(subject.file),
        "call": subject.call_lines,
    }


def _ran(watch: Watch) -> dict[str, list[int]]:
    return {path: sorted(rows) for path, rows in watch.lines.items()}


def _load(path: str) -> Baseline:
    with open(path, "rb") as file:
        return Baseline(*pickle.load(file))


def _emit(results: IO[str], **record: Any) -> None:
    print(json.dumps(record), file=results, flush=True)
