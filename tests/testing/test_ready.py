"""`assert_ready` on live models. Each framework's cases run as a user's test suite does, in one process."""

import subprocess
import sys

import pytest

TORCH = """\
import pytest, torch
from torch import nn
from modellint.testing import assert_ready

X = torch.ones(2, 4)


class Good(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc, self.norm, self.drop = nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout()

    def forward(self, x):
        return self.drop(self.norm(self.fc(x)))


class Faulty(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.run = lambda x: self.fc(x)

    def forward(self, x):
        if x.sum() > 0:
            return self.run(x)
        return x


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls, self.seen = 0, []

    def forward(self, x):
        self.calls += 1
        self.seen.append(1)
        return x * self.calls


class Hidden(nn.Module):
    def forward(self, x):
        return x * eval("len(x)")


def failure(model, inputs=X, **options):
    with pytest.raises(AssertionError) as caught:
        assert_ready(model, inputs, **options)
    return str(caught.value)


def test_a_good_model_passes_and_is_left_as_it_was():
    model = Good()
    model.drop.eval()
    before, draws = {key: value.clone() for key, value in model.state_dict().items()}, torch.get_rng_state()
    assert_ready(model, X, targets=["fx", "script", "trace", "export", "compile", "pickle", "deepcopy"])
    assert all(torch.equal(value, before[key]) for key, value in model.state_dict().items())
    assert (model.training, model.drop.training) == (True, False)
    assert torch.equal(draws, torch.get_rng_state())


def test_the_line_and_the_fix():
    text = failure(Faulty(), {"x": X}, targets=["fx", "pickle"])
    assert text.startswith("Faulty is not ready for fx, pickle, on torch")
    assert "TraceError" in text and "| " + " " * 8 + "if x.sum() > 0:" in text
    assert "traced-branch" in text and "stored-lambda" in text and "fix:" in text


def test_a_copy_that_still_uses_the_original():
    model = Faulty()
    assert "closure-over-model" in failure(model, targets="deepcopy")
    assert model.fc.weight.any()


def test_a_silent_fault_shows_on_a_second_call():
    assert "branch-frozen" in failure(Faulty(), [(X,), (-X,)], targets="trace")


def test_state_is_put_back():
    model = Counting()
    assert_ready(model, [(X,), (X,)], targets=["pickle", "compile"])
    assert (model.calls, model.seen) == (0, [])


def test_a_failure_that_no_finding_predicts():
    text = failure(Hidden(), targets="fx")
    assert 'return x * eval("len(x)")' in text and "len-of-traced" in text


def test_a_model_of_stock_layers():
    assert "not ready for fx" in failure(nn.TransformerEncoderLayer(4, 2, 4), targets="fx")


@pytest.mark.parametrize(
    ("model", "inputs", "targets", "error", "words"),
    [
        (Good, X, "fx", TypeError, "not the class Good"),
        (Good(), X, "xf", ValueError, "are fx, script"),
        (Good(), X, [], ValueError, "are fx, script"),
        (Good(), (X, X), "fx", ValueError, "do not fit forward"),
        (Good(), X[:, :3], "fx", ValueError, "before any conversion"),
        (nn.LazyLinear(2), X, "fx", ValueError, "lazy"),
    ],
)
def test_bad_arguments(model, inputs, targets, error, words):
    with pytest.raises(error, match=words):
        assert_ready(model, inputs, targets=targets)
"""
PADDLE = """\
import paddle, pytest
from paddle import nn
from modellint.testing import assert_ready


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.act = lambda x: x

    def forward(self, x):
        return self.act(self.fc(x))


def test_paddle():
    model, x = Net(), paddle.ones([2, 4])
    before = model(x).numpy()
    assert_ready(model, x, targets=["to-static", "deepcopy"])
    with pytest.raises(AssertionError, match="stored-lambda"):
        assert_ready(model, x, targets="pickle")
    assert "forward" not in vars(model) and (model(x).numpy() == before).all()
"""


@pytest.mark.parametrize("suite", [TORCH, PADDLE], ids=["torch", "paddle"])
def test_a_users_suite(suite, tmp_path):
    (tmp_path / "test_model.py").write_text(suite)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
