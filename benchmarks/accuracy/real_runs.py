"""Runs the real tools, inside the benchmark's environment. Reads a JSON list of jobs, and forks for each."""

import contextlib
import importlib
import json
import multiprocessing
import os
import pickle
import runpy
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch

from modellint.verify.request import parse_input
from modellint.verify.runner.baseline import change, measure
from modellint.verify.runner.places import Watch, fault, model_file
from modellint.verify.runner.subject import Subject, Unusable
from modellint.verify.runner.trial import Trial

SECONDS_PER_JOB = 900
TOLERANCE = 1e-4


def request_of(job: dict[str, Any]) -> dict[str, Any]:
    Path("script.py").write_text(job["script"])
    return {
        "name": "build",
        "module": "script",
        "path": os.path.realpath("script.py"),
        "search_path": [os.getcwd()],
        "folder": "",
        "arguments": "((), {})",
        "inputs": [parse_input(text)._asdict() for text in job["inputs"]],
        "second_batch": False,
        "keep_weights": "",
        "leaves": [],
        "tolerance": TOLERANCE,
    }


def run_model(job: dict[str, Any]) -> dict[str, Any]:
    """The comparisons of `modellint verify`, except the second batch size."""
    request = request_of(job)
    subject, watch = Subject(request), Watch()
    baseline = measure(subject, request, watch)
    stored = Path(job["result"]).with_suffix(".baseline")
    stored.write_bytes(pickle.dumps(baseline))
    result: dict[str, Any] = {"baseline": str(stored), "ran": listed(watch), "targets": {}}
    if "original" in job:
        result["changed"] = change(pickle.loads(Path(job["original"]).read_bytes()), baseline, TOLERANCE)
    else:
        result["classes"] = trace_each_class(subject.build())
    for target in job["targets"]:
        checks = ("outputs", "keys", "modes") if target == "fx" else ("outputs",)
        result["targets"][target] = Trial(subject, baseline, target, TOLERANCE).run(checks)
    return result


def run_target(job: dict[str, Any]) -> dict[str, Any]:
    """The faults of one tool: what it raises, or how its outputs differ. With no target, the script makes the call."""
    request = request_of(job)
    if not job["target"]:
        try:
            runpy.run_path(request["path"])
        except Exception as error:
            return {"faults": [{**fault(error), "raises": True}]}
        return {"faults": []}
    subject = Subject(request)
    baseline = measure(subject, request, Watch())
    checks = Trial(subject, baseline, job["target"], TOLERANCE).run(("outputs",))
    return {"faults": [{**found, "raises": c["status"] == "raises"} for c in checks for found in c["faults"]]}


def trace_each_class(model: Any) -> list[dict[str, Any]]:
    """`symbolic_trace` on the first instance of each library class in the model, as the root."""
    first = {type(module): module for module in reversed(list(model.modules()))}
    results = []
    for kind, module in reversed(first.items()):
        file = model_file(getattr(sys.modules[kind.__module__], "__file__", ""))
        if not file or kind.forward is torch.nn.Module.forward:
            continue
        failure = None
        with Watch().on() as watch:
            try:
                torch.fx.symbolic_trace(module)
            except Exception as error:
                failure = fault(error)
        results.append({"class": kind.__name__, "file": file, "fault": failure, "ran": listed(watch)})
    return results


def listed(watch: Watch) -> dict[str, list[int]]:
    return {path: sorted(rows) for path, rows in watch.lines.items()}


def sample_timm(job: dict[str, Any]) -> dict[str, Any]:
    import timm

    modules = {name: sys.modules[timm.models.model_entrypoint(name).__module__] for name in timm.list_models()}
    return {name: module.__file__ for name, module in modules.items()}


def trace_timm(job: dict[str, Any]) -> dict[str, Any]:
    """On the meta device, which spares the weights. Whatever goes wrong because of it is rerun on the CPU."""
    import timm

    for device in ("meta", "cpu"):
        try:
            with torch.device(device):
                model = timm.create_model(job["name"]).eval()
            torch.fx.symbolic_trace(model)
            return {"fault": None}
        except Exception as error:
            failure = fault(error)
            if "meta" not in str(error).lower():
                break
    return {"fault": failure}


KINDS = {"model": run_model, "target": run_target, "timm-names": sample_timm, "timm": trace_timm}


def perform(job: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), open(os.devnull, "w") as null:
        os.dup2(null.fileno(), 1)
        os.dup2(null.fileno(), 2)
        try:
            result = KINDS[job["kind"]](job)
        except Unusable as problem:
            result = {"unusable": problem.fault["message"]}
        except Exception as error:
            result = {"unusable": f"the benchmark failed: {fault(error)['message']}"}
    Path(job["result"]).write_text(json.dumps(result))


def main() -> None:
    warnings.simplefilter("ignore")
    importlib.import_module("torch._dynamo")
    jobs = json.load(sys.stdin)
    for number, job in enumerate(jobs, 1):
        print(f"real run {number}/{len(jobs)}: {job['name']}", file=sys.stderr)
        with contextlib.suppress(Exception):  # The job meets the same error, and reports it.
            importlib.import_module(job["module"])
        process = multiprocessing.get_context("fork").Process(target=perform, args=(job,))
        process.start()
        process.join(SECONDS_PER_JOB)
        process.kill()
        if not os.path.exists(job["result"]):
            Path(job["result"]).write_text(json.dumps({"unusable": "the run crashed or did not finish"}))


if __name__ == "__main__":
    main()
