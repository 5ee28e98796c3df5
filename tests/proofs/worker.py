"""Runs labelled programs with a real framework: imports it once, then forks for each request.

Started as `python worker.py torch|paddle`. Reads one JSON request a line, and answers each with one line.
"""

import copy
import importlib
import json
import multiprocessing
import os
import pickle
import resource
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

CPU_SECONDS = 40
WALL_SECONDS = 300


def arrays(output):
    if isinstance(output, dict):
        output = list(output.values())
    if isinstance(output, (list, tuple)):
        return [array for item in output for array in arrays(item)]
    return [output.detach().cpu().numpy().copy() if hasattr(output, "detach") else output]


def assert_same(expected, actual):
    import numpy

    assert len(expected) == len(actual), "silent: different number of outputs"
    for left, right in zip(expected, actual):
        same = left is right is None or (
            numpy.shape(left) == numpy.shape(right) and numpy.allclose(left, right, atol=1e-4)
        )
        assert same, "silent: the output differs from the original model's"


def convert(target, model, example):
    if target == "pickle":
        return pickle.loads(pickle.dumps(model))
    if target == "deepcopy":
        clone = copy.deepcopy(model)
        for parameter in model.parameters():  # A true copy no longer depends on the original.
            parameter.detach().zero_()
        return clone
    if target == "to-static":
        import paddle

        paddle.jit.save(paddle.jit.to_static(model, full_graph=True), "model", input_spec=list(example))
        return paddle.jit.load("model")
    import torch

    return {
        "fx": lambda: torch.fx.symbolic_trace(model),
        "script": lambda: torch.jit.script(model),
        "trace": lambda: torch.jit.trace(model, example, check_trace=False),
        "export": lambda: torch.export.export(model, example).module(),
        "onnx": lambda: torch.onnx.export(model, example),
        "compile": lambda: torch.compile(model, fullgraph=True, backend="eager"),
    }[target]()


def build(framework):
    module = importlib.import_module("main")
    (framework.manual_seed if framework.__name__ == "torch" else framework.seed)(0)
    model, inputs = module.build()
    model.eval()
    return model, inputs


def behaviour(framework):
    model, inputs = build(framework)
    return sorted(model.state_dict()), [arrays(model(*example)) for example in inputs]


def perform(framework, action):
    """`action` is "scenario", "eager", or a target."""
    if action == "scenario":
        importlib.import_module("main").scenario()
        return None
    keys, expected = behaviour(framework)
    if action == "eager":
        outputs = [array.tolist() if hasattr(array, "tolist") else array for call in expected for array in call]
        return {"keys": keys, "outputs": outputs}
    model, inputs = build(framework)
    converted = convert(action, model, inputs[0])
    for example, outputs in zip(inputs, expected):
        assert_same(outputs, arrays(converted(*example)))
    return None


def describe(error, folder):
    text = " ".join(str(error).split())
    text = text if len(text) < 500 else f"{text[:300]} ... {text[-180:]}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(folder)]
    place = f" [{Path(frames[-1].filename).name}:{frames[-1].lineno}]" if frames else ""
    return f"{type(error).__name__}: {text}{place}"


def serve(framework, request, folder, sender):
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    os.chdir(folder)
    sys.path.insert(0, folder)
    for name, text in request["files"].items():
        Path(name).write_text(text, "utf-8")
    try:
        sender.send({"value": perform(framework, request["action"]), "error": ""})
    except BaseException as error:
        sender.send({"value": None, "error": describe(error, folder)})


def answer(framework, request):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder:
        process = context.Process(target=serve, args=(framework, request, folder, sender))
        process.start()
        sender.close()
        try:
            return receiver.recv() if receiver.poll(WALL_SECONDS) else {"value": None, "error": "timed out"}
        except EOFError:
            return {"value": None, "error": "the process crashed or ran out of CPU time"}
        finally:
            process.kill()
            process.join()


def warm_up(torch, target):
    """Pay for a tool's lazy imports once, and not in every fork."""
    example = (torch.zeros(1, 2),)
    convert(target, torch.nn.Sequential(torch.nn.Linear(2, 2)), example)(*example)
    torch.compiler.reset()
    torch.distributions.Distribution.set_default_validate_args(True)  # The first compile turns it off for good.


def main():
    replies = os.fdopen(os.dup(1), "w")
    with open(os.devnull, "w") as null:
        os.dup2(null.fileno(), 1)
        framework = importlib.import_module(sys.argv[1])  # If this fails, the test shows why.
        os.dup2(null.fileno(), 2)
    warnings.simplefilter("ignore")
    sys.path.remove(str(Path(__file__).parent))
    cold = {"export", "compile", "onnx"} if sys.argv[1] == "torch" else set()
    for line in sys.stdin:
        request = json.loads(line)
        for target in [name for name in cold if name == request["action"] or f"torch.{name}" in line]:
            cold.remove(target)
            warm_up(framework, target)
        print(json.dumps(answer(framework, request), default=repr), file=replies, flush=True)


if __name__ == "__main__":
    main()
