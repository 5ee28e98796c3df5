"""Script each model in a folder with the real torch. Prints, by file, why it fails or else "".

With a second folder, also compares each model's eager results with those of its namesake there.
"""

import contextlib
import importlib.util
import io
import json
import sys
import warnings
from pathlib import Path

import torch


def build(path):
    name = f"{path.parent.name}_{path.stem}"
    if name not in sys.modules:
        specification = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = importlib.util.module_from_spec(specification)
        specification.loader.exec_module(sys.modules[name])
    torch.manual_seed(0)
    model, [inputs] = sys.modules[name].build()
    return model.eval(), inputs


def assert_same(expected, actual):
    if isinstance(expected, torch.Tensor):
        assert isinstance(actual, torch.Tensor), "it gives no tensor"
        assert torch.allclose(expected, actual.to(expected.dtype), atol=1e-5), "the results differ"


def script_failure(path):
    model, inputs = build(path)
    expected = model(*inputs)
    try:
        model, inputs = build(path)
        assert_same(expected, torch.jit.script(model)(*inputs))
    except Exception as error:
        return f"{type(error).__name__}: {str(error)[:300]}"
    return ""


def eager_change(path, original):
    before, inputs = build(original)
    expected = before(*inputs)
    try:
        after, inputs = build(path)
        assert_same(expected, after(*inputs))
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "" if list(before.state_dict()) == list(after.state_dict()) else "keys"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, *originals = map(Path, sys.argv[1:])
    answers = {}
    with contextlib.redirect_stdout(io.StringIO()):
        for file in sorted(folder.glob("*.py")):
            change = eager_change(file, originals[0] / file.name) if originals else ""
            answers[file.stem] = {
                "change": change,
                "failure": "" if change not in ("", "keys") else script_failure(file),
            }
    print(json.dumps(answers))
