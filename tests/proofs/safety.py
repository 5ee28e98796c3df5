"""A program for the worker: its scenario raises if a fix that is called safe is not.

It is sent as `main.py`, beside `request.json`, so a stored answer depends on this text and the worker's stays as it is.
Each version of the user's program is imported in a process of its own.
"""

import importlib
import inspect
import json
import multiprocessing
import pickle
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from __main__ import arrays, assert_same, convert


def scenario():
    request = json.loads(Path("request.json").read_text("utf-8"))
    for version in ("before", "after"):
        Path(version).mkdir()
        for name, text in request[version].items():
            Path(version, name).write_text(text, "utf-8")
    framework, targets = request["framework"], request["targets"]
    recipe = apart("after", find_recipe, framework) if request["is_scenario"] else b""
    if recipe is not None and (before := apart("before", observe, framework, recipe, targets)):
        harm = apart("after", compare, framework, recipe, before)
        assert not harm, "; ".join(harm)


def apart(version, function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(enter, version, function, *arguments).result()


def enter(version, function, framework, *arguments):
    del sys.modules["main"]
    sys.path.insert(0, str(Path(version).resolve()))
    return function(importlib.import_module(framework), importlib.import_module("main"), *arguments)


class Seen(BaseException):
    pass


def find_recipe(framework, program):
    """The first model that a scenario builds and calls on real tensors, or else the last that it builds."""
    built, depth, chosen = {}, [0], []

    def watch(frame, event, _):
        code = frame.f_code
        if code.co_name not in ("__init__", "forward") or not code.co_filename.startswith(sys.path[0]):
            return
        names, stars, double_stars, values = inspect.getargvalues(frame)
        if code.co_name == "__init__":
            if event == "call" and not depth[0] and hasattr(type(values[names[0]]), "state_dict"):
                keywords = {} if stars else {name: values[name] for name in names[1:]}
                model = values[names[0]]
                built[id(model)] = (model, values.get(stars, ()), keywords | values.get(double_stars, {}))
            depth[0] += {"call": 1, "return": -1}.get(event, 0)
        elif event == "call" and names[1:] and id(values[names[0]]) in built and not depth[0]:
            inputs = tuple(values[name] for name in names[1:])
            if type(inputs[0]) is framework.Tensor:
                chosen.append((built[id(values[names[0]])], [inputs]))
                raise Seen

    sys.setprofile(watch)
    try:
        program.scenario()
    except (Seen, Exception):
        pass
    finally:
        sys.setprofile(None)
    if not chosen and not built:
        return None
    (model, args, kwargs), inputs = chosen[0] if chosen else ([*built.values()][-1], [])
    return attempt(lambda: pickle.dumps((type(model), args, kwargs, inputs)))[0]


def attempt(work):
    try:
        return work(), None
    except Exception as error:
        return None, error


def build(framework, program, recipe):
    (framework.manual_seed if framework.__name__ == "torch" else framework.seed)(0)
    if recipe:
        cls, args, kwargs, inputs = pickle.loads(recipe)
        model = cls(*args, **kwargs)
    else:
        model, inputs = program.build()
    model.eval()
    return model, inputs


def outputs(model, inputs):
    return [array for example in inputs for array in arrays(model(*example))]


def spoiled(inputs):
    """Inputs that a model's own checks are likely to refuse."""
    first, *rest = inputs[0] if inputs else (None,)
    if not getattr(first, "ndim", 0):
        return []
    return [(bad, *rest) for bad in (first[..., 1:], first[:1], first[None], first[0], first * float("nan"))]


def complaint(model, example):
    """The exception of a `raise` or an `assert` that the program itself has, as its type and message."""
    _, error = attempt(lambda: model(*example))
    last = traceback.extract_tb(error.__traceback__)[-1] if error else None
    is_own = last and last.filename.startswith(sys.path[0]) and last.line.startswith(("raise ", "assert "))
    return (type(error).__name__, str(error)) if is_own else None


def converted(framework, program, recipe, target, expected):
    model, inputs = build(framework, program, recipe)
    result = convert(target, model, inputs[0] if inputs else None)
    assert_same(expected, outputs(result, inputs))
    return result


def observe(framework, program, recipe, targets):
    """All that must stay as it is. Nothing, if the model did not even run."""
    expected, error = attempt(lambda: outputs(*build(framework, program, recipe)))
    if error:
        return None
    model, inputs = build(framework, program, recipe)
    saved = {"checkpoint": pickle.dumps({key: arrays(value)[0] for key, value in model.state_dict().items()})}
    saved["whole"], _ = attempt(lambda: pickle.dumps(model))
    complaints = [complaint(model, example) for example in spoiled(inputs)]
    working = [t for t in targets if not attempt(lambda t=t: converted(framework, program, recipe, t, expected))[1]]
    return {"outputs": expected, "complaints": complaints, "working": working, **saved}


def compare(framework, program, recipe, before):
    expected, harm = before["outputs"], []
    model, inputs = build(framework, program, recipe)

    def loaded():
        fresh, _ = build(framework, program, recipe)
        state = pickle.loads(before["checkpoint"])
        assert list(state) == list(fresh.state_dict()), "the keys differ"
        if framework.__name__ == "torch":
            fresh.load_state_dict({key: framework.as_tensor(value) for key, value in state.items()})
        else:
            fresh.set_state_dict(state)
        return fresh

    checks = {"a checkpoint from before": lambda: assert_same(expected, outputs(loaded(), inputs))}
    if "pickle" in before["working"]:
        checks["a model saved whole before"] = lambda: assert_same(
            expected, outputs(pickle.loads(before["whole"]), inputs)
        )
    for target in before["working"]:
        checks[target] = lambda target=target: converted(framework, program, recipe, target, expected)
    raising = [model]
    if any(before["complaints"]) and framework.__name__ == "torch":
        raising += filter(None, [attempt(lambda: convert("fx", build(framework, program, recipe)[0], None))[0]])
    for example, old in zip(spoiled(inputs), before["complaints"]):
        for one in raising if old else ():
            _, error = attempt(lambda one=one, example=example: one(*example))
            if type(error).__name__ != old[0] or old[1] not in ("", str(error)):
                harm.append(f"{old[0]}({old[1]!r}) became {error!r}")
    return harm + [f"{name} now fails: {error!r}" for name, check in checks.items() if (error := attempt(check)[1])]
