"""Carries out one request, and appends each step's result to a file at once, so that a crash loses only one."""

from __future__ import annotations

import faulthandler
import inspect
import json
import os
import pickle
import sys
import warnings
from typing import IO, Any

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
        try:
            _steps(request, results, stacks)
        except Unusable as problem:
            _emit(results, unusable=problem.fault)
        _emit(results, finished=True)
    os._exit(0)  # A thread that the model left running must not keep the process alive.


def _steps(request: dict[str, Any], results: IO[str], stacks: IO[str]) -> None:
    def begin(step: str) -> None:
        _emit(results, begin=step)
        faulthandler.enable(stacks, all_threads=False)  # Again each time: frameworks install their own handlers.
        faulthandler.dump_traceback_later(request["timeout"], exit=True, file=stacks)

    begin("")
    if request["texts"]:
        overlay(request["texts"])
    subject = Subject(request)
    faulthandler.enable(stacks, all_threads=False)
    framework = subject.framework
    known = framework.targets + framework.on_request
    targets = [target for target in request["targets"] or framework.targets if target in known]
    if "onnx" in targets and (missing := " ".join(missing_packages(framework.library))):
        raise Unusable(f"The target onnx needs more packages in {sys.executable}: pip install {missing}")
    original = _load(request["original"]) if request["original"] else None
    subject.weights = original.weights if original else {}
    watch = Watch()
    baseline = measure(subject, request, watch)
    if request["keep_weights"]:
        with open(request["keep_weights"], "wb") as file:
            pickle.dump(tuple(baseline), file)
    changed = change(original, baseline, request["tolerance"]) if original else ""
    _emit(results, model={**_identity(subject), "targets": targets, "ran": _ran(watch), "changed": changed})
    for target in () if changed else targets:
        if target not in request["done"]:
            begin(target)
            _emit(results, target=target, checks=Trial(subject, baseline, target, request["tolerance"]).run())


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
    }


def _ran(watch: Watch) -> dict[str, list[int]]:
    return {path: sorted(rows) for path, rows in watch.lines.items()}


def _load(path: str) -> Baseline:
    with open(path, "rb") as file:
        return Baseline(*pickle.load(file))


def _emit(results: IO[str], **record: Any) -> None:
    print(json.dumps(record), file=results, flush=True)
