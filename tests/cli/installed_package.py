"""A small package of models to install, each of which FX rejects."""

from collections.abc import Callable

SITE = "../env/lib/python3.11/site-packages"
KERNELS = """\
def attend(layer, x, **options):
    return (x.softmax(-1) if x.shape[1] > 1 else x) * layer.scale, None


def make_mask(options, x) -> "object | None":
    return (x > 0) * options.gain if x.shape[0] > 2 else None


def mix(x, mask):
    x = x @ x.transpose(-1, -2) @ x
    if mask is not None:
        x = x + mask
    return x


class Options:
    gain = 0.5


TABLE = {"fast": attend}
"""
MODELS = '''\
import functools
from typing import TYPE_CHECKING

import torch
from torch import nn

from .kernels import TABLE, Options, make_mask, mix

if TYPE_CHECKING:
    from typing import Any

WIDTH = 4


def with_defaults(function):
    @functools.wraps(function)
    def wrapper(self, *args, **kwargs):
        kwargs["gain"] = 2
        return function(self, *args, **kwargs)

    return wrapper


class Base(nn.Module):
    def forward(self, x):
        return x + 1


class Attention(Base):
    def __init__(self):
        super().__init__()
        self.proj, self.kernel, self.scale = nn.Linear(WIDTH, WIDTH), "fast", 3.0

    def forward(self, x: torch.Tensor, **kwargs: "Any") -> torch.Tensor:
        """Attend."""
        leading = x.shape[:-1]
        kernel = TABLE[self.kernel]
        out, _ = kernel(self, self.proj(x).view(*leading, 2, 2), **kwargs)  # two heads
        return super().forward(out.flatten(-2))


class Head(nn.Linear):
    def forward(self, x):
        return nn.functional.linear(x, self.weight, self.bias)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention, self.head = Attention(), Head(WIDTH, 2)

    @with_defaults
    def forward(self, x, mask=None, **kwargs):
        if x.shape[-1] != WIDTH:
            raise ValueError(f"got {x.shape[-1]}")
        x = self.attention(x if mask is None else x * mask, **kwargs)
        return self.head(x) * kwargs["gain"]


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.act = nn.Parameter(torch.randn(3, WIDTH)), nn.Tanh()

    def forward(self, x):
        for index in range(x.shape[1]):
            x = self.act(x + self.weight[index])
        return x


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.options, self.experts, self.fc = Options(), Experts(), nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        mask = make_mask(options=self.options, x=x)
        return self.experts(mix(self.fc(x), mask))
'''
SCRIPT = """\
import torch
from speech.models import Encoder

model = Encoder().eval()
traced = torch.fx.symbolic_trace(model)
"""


def install(write: Callable[[str, str], object]) -> None:
    """In an environment beside the project."""
    write("../env/pyvenv.cfg", "")
    write(f"{SITE}/speech/__init__.py", "")
    write(f"{SITE}/speech/kernels.py", KERNELS)
    write(f"{SITE}/speech/models.py", MODELS)
    write(f"{SITE}/speech_models-1.2.post3.dist-info/METADATA", "Name: speech-models\nVersion: 1.2.post3\n")
    write(f"{SITE}/speech_models-1.2.post3.dist-info/RECORD", "speech/models.py,,\nspeech/kernels.py,,\n")
