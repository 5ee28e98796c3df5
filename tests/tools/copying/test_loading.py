"""Loader workers under each way of starting them, `weights_only`, and what Python 3.14 changed."""

import json
import textwrap

import pytest

from modellint.tools.copying.loading import REFUSED
from tests.proofs.labels import ENTRY, parse
from tests.proofs.linter import modellint

HEAD = """\
import argparse, collections, itertools, multiprocessing, pathlib
import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, random_split

class Rows(Dataset):
    def __init__(self, held=None):
        self.held = held

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return torch.ones(2)

class Net(nn.Module):
    def __init__(self, held=None):
        super().__init__()
        self.held = held

    def forward(self, x):
        return x

"""


@pytest.fixture
def check(tmp_path):
    def run(body, config="", python=None, torch=None):
        (tmp_path / "main.py").write_text(HEAD + textwrap.dedent(body) + "\n")
        (tmp_path / "modellint.toml").write_text(config)
        environment = tmp_path / "env"
        (environment / "lib" / f"python{python or '3.12'}" / "site-packages").mkdir(parents=True)
        (environment / "pyvenv.cfg").write_text(f"version = {python or '3.12'}.0\n")
        (tmp_path / "requirements.txt").write_text(f"torch=={torch}\n" if torch else "")
        _, output, errors = modellint("check", "-n", "--python", "env", "--output-format", "json", cwd=tmp_path)
        assert not errors
        run.findings = json.loads(output)
        return [(finding["code"], finding["severity"]) for finding in run.findings]

    return run


LAMBDA = "DataLoader(Rows(), num_workers=2, collate_fn=lambda rows: rows[0]{})"
PLAIN = LAMBDA.format("")


@pytest.mark.parametrize(
    ("body", "config", "python", "severity"),
    [
        (PLAIN, "", None, "info"),
        (PLAIN, 'platforms = ["linux"]', None, None),
        (PLAIN, 'platforms = ["linux", "windows"]', None, "error"),
        (PLAIN, 'platforms = ["linux"]', "3.14", "error"),
        (PLAIN.replace("workers=2", "workers=0"), 'platforms = ["macos"]', None, None),
        (PLAIN.replace("workers=2", "workers=int(input())"), 'platforms = ["macos"]', None, "warning"),
        (LAMBDA.format(", multiprocessing_context='fork'"), "", "3.14", None),
        (LAMBDA.format(", multiprocessing_context=multiprocessing.get_context('spawn')"), "", None, "error"),
        (PLAIN + "\nmultiprocessing.set_start_method('forkserver')", "", None, "error"),
    ],
)
def test_severity_follows_the_start_method(check, body, config, python, severity):
    assert check(body, config, python) == [("ML321", severity)] * bool(severity)


SENT = {
    "an open file": ("Rows(open(__file__))", True),
    "a split": ("random_split(Rows(lambda x: x), [1, 1])[0]", True),
    "a generator": ("Rows(x for x in [1])", True),
    "worker_init_fn": ("Rows(), worker_init_fn=lambda number: None", True),
    "a model": ("Rows(Net(lambda x: x))", True),
    "a sampler, which stays behind": ("Rows(), sampler=(index for index in [0])", False),
}


@pytest.mark.parametrize(("arguments", "fails"), SENT.values(), ids=SENT)
def test_what_is_sent_to_workers(check, frameworks, arguments, fails):
    body = f"def scenario():\n    next(iter(DataLoader({arguments}, num_workers=1, multiprocessing_context='spawn')))"
    assert [severity for _, severity in check(body)] == ["error"] * fails
    assert bool(frameworks.failure(parse("", {ENTRY: HEAD + body}), "")) == fails


def test_a_worker_does_not_have_what_the_main_guard_defines(check):
    body = """
    if __name__ == "__main__":
        size = 1
        def first(rows):
            return rows[0]
        DataLoader(Rows(), num_workers=1, collate_fn=first, worker_init_fn=lambda number: print(size))
    """
    assert check(body, 'platforms = ["windows"]') == [("ML321", "error")] * 2
    assert [finding["fix"] for finding in check.findings] == [None, None]


def test_the_loaders_of_a_lightning_data_module(check):
    body = """
    import lightning

    class Data(lightning.LightningDataModule):
        def setup(self, stage):
            self.rows = Rows(lambda x: x)

        def train_dataloader(self):
            return DataLoader(self.rows, num_workers=4)

    lightning.Trainer().fit(Net(), datamodule=Data())
    """
    assert check(body, 'platforms = ["macos"]') == [("ML321", "error")]


@pytest.mark.parametrize(("python", "severity"), [("3.13", "warning"), ("3.14", "error")])
def test_a_default_process_pickles_since_python_3_14(check, python, severity):
    body = "multiprocessing.Process(target=print, args=(Net(lambda x: x),)).start()"
    assert check(body, python=python) == [("ML301", severity)]
    assert ("PicklingError" in check.findings[0]["message"]) or python == "3.13"


@pytest.mark.parametrize("python", ["3.13", "3.14"])
@pytest.mark.parametrize(
    ("held", "fails_on"),
    [("itertools.count()", "3.14"), ("itertools.cycle([1])", "3.14"), ("argparse.ArgumentParser()", "3.13")],
)
def test_what_pickles_depends_on_the_python(check, held, fails_on, python):
    assert bool(check(f"torch.save(Net({held}), 'm.pt')", python=python)) == (python == fails_on)


SAVED = {
    "Net()": True,
    "{'model': Net().state_dict(), 'args': argparse.ArgumentParser().parse_args([])}": True,
    "{'model': Net().state_dict(), 'args': vars(argparse.ArgumentParser().parse_args([]))}": False,
    "[torch.ones(2).numpy()]": True,
    "{'folder': pathlib.Path('runs')}": True,
    "{'folder': str(pathlib.Path('runs'))}": False,
    "{'rows': Rows()}": True,
    "collections.defaultdict(list)": True,
    "collections.OrderedDict(best=np.mean([1.0]))": True,
    "collections.OrderedDict(best=np.mean([1.0]).item(), seen={1}, dtype=torch.half)": False,
}


@pytest.mark.parametrize(("saved", "fails"), SAVED.items())
def test_what_weights_only_refuses(check, frameworks, saved, fails):
    body = f"def scenario():\n    torch.save({saved}, 'last.pt')\n    torch.load('last.pt')"
    assert check(body) == [("ML322", "error")] * fails
    assert ("UnpicklingError" in frameworks.failure(parse("", {ENTRY: HEAD + body}), "")) == fails


def test_each_listed_object_is_really_refused(frameworks):
    special = {"numpy.linspace": "0, 1", "numpy.full": "1, 1", "numpy.concatenate": "[[1]]", "numpy.stack": "[[1]]"}

    def arguments(name):
        if name.startswith("torch.optim"):
            return "nn.Linear(1, 1).parameters()"
        return special.get(name, "1" if name.startswith("numpy") and "state" not in name else "")

    values = ", ".join(f"{name}({arguments(name)})" for name in REFUSED)
    body = f"""
    import datetime, numpy, pickle, pytest, types
    def scenario():
        for value in [{values}]:
            torch.save(value, 'last.pt')
            with pytest.raises(pickle.UnpicklingError):
                torch.load('last.pt')
    """
    assert not frameworks.failure(parse("", {ENTRY: HEAD + textwrap.dedent(body)}), "")


@pytest.mark.parametrize(
    ("body", "torch", "fails"),
    [
        ("torch.load('m.pt').eval()", None, True),
        ("torch.load('m.pt')['ema'].float().state_dict()", None, True),
        ("torch.load('m.pt').eval()", "2.5.1", False),
        ("torch.load('m.pt', weights_only=True).eval()", "2.5.1", True),
        ("torch.load('m.pt', weights_only=False).eval()", None, False),
        ("Net().load_state_dict(torch.load('m.pt')['model'])", None, False),
        ("saved = torch.load('m.pt')\nif hasattr(saved, 'state_dict'):\n    saved = saved.state_dict()", None, False),
        ("torch.serialization.add_safe_globals([Net])\ntorch.load('m.pt').eval()", None, False),
        ("try:\n    m = torch.load('m.pt')\nexcept Exception:\n    m = Net()\nm.eval()", None, False),
        ("torch.save(Net(), 'm.pt')\ntorch.save(Net().state_dict(), 'm.pt')\ntorch.load('m.pt')", None, False),
    ],
)
def test_a_file_that_another_script_saved(check, body, torch, fails):
    assert check(body, torch=torch) == [("ML322", "error")] * fails
    assert not any(finding["fix"] for finding in check.findings)
