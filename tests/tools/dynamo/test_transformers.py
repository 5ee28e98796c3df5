"""What transformers' base classes work out decides which of a model's code Dynamo meets."""

import json

import pytest

from tests.proofs.linter import modellint

PROGRAM = """\
import torch
from transformers import PreTrainedConfig, PreTrainedModel


class TextConfig(PreTrainedConfig):
    width: int = 4


class Config(PreTrainedConfig):
    sub_configs_defaults = {{"text": TextConfig}}
    text: dict | None = None

    def __init__(self, text, **settings):
        self.text = text
        vars(self).update(settings)
        self.__post_init__()


class Model(PreTrainedModel):
    _supports_sdpa = {supports}

    def forward(self, x):
        if {test}:
            print(x)
        return x


torch.compile(Model(Config(dict(width=8), {settings})))(torch.ones(2))
"""
IS_SDPA = "self.config._attn_implementation == 'sdpa'"


@pytest.mark.parametrize(
    ("test", "supports", "settings", "holds"),
    [
        (IS_SDPA, True, "", True),
        (IS_SDPA, False, "", False),
        (IS_SDPA, True, "attn_implementation='eager'", False),
        ("self.config.text._attn_implementation == 'sdpa'", True, "attn_implementation='sdpa'", True),
        ("self.config._experts_implementation == 'eager'", True, "", False),
        ("self.config.text.width == 8", True, "", True),
        ("self.config.text.width == 4", True, "", False),
    ],
)
def test_settings(tmp_path, test, supports, settings, holds):
    (tmp_path / "main.py").write_text(PROGRAM.format(test=test, supports=supports, settings=settings))
    _, output, _ = modellint("check", "--isolated", "--no-cache", "--output-format", "json", cwd=tmp_path)
    assert [("MLD05", False)] * holds == [(one["code"], "Only if" in one["message"]) for one in json.loads(output)]
