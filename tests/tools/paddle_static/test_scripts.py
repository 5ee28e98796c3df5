"""Export scripts as projects write them: settings from the command line, PaddleNLP, and older versions of Paddle."""

import pytest

from tests.proofs.labels import ENTRY, parse

UIE = """
import paddle
from paddlenlp.trainer import CompressionArguments, PdArgumentParser, Trainer
from paddlenlp.transformers import UIE, export_model

def main():
    arguments = {arguments}
    trainer = Trainer(model=UIE.from_pretrained("uie-nano"), args=arguments)
    export_model(model=trainer.model, input_spec=[paddle.static.InputSpec([None, None], "int64")], path="out")

    @paddle.no_grad()
    def evaluate(self, model, loader):
        for batch in loader:
            model(input_ids=batch["input_ids"], attention_mask={mask})

    trainer.compress(custom_evaluate=evaluate)
"""
PARSED = "PdArgumentParser(CompressionArguments).parse_args_into_dataclasses()[0]"
OPEN_SHAPE = """
import numpy as np
import paddle
from paddle import nn

class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2D(3, 8, 3), nn.BatchNorm2D(8), nn.ReLU())

    def forward(self, x):
        _, channels, height, _ = self.body(x).shape
        return paddle.to_tensor(np.linspace(0, 1, channels)), paddle.to_tensor(np.linspace(0, 1, height))

def main(args):
    shape = [None, 3, None, None] if args.shape is None else args.shape
    paddle.jit.save(paddle.DataParallel(Net()), args.out, input_spec=[paddle.static.InputSpec(shape)])
"""


def check(linter, text):
    case = parse("script", {ENTRY: text})
    return linter.findings([case], None)[case]


@pytest.mark.parametrize(
    ("version", "wording", "silent"),
    [("2.3.2", "fails on Paddle 2.3", False), ("2.6.2", "back into an eager layer on Paddle 2.6", True)],
)
def test_compress_after_export_model_on_paddle_2(linter, version, wording, silent):
    [finding] = check(linter, f"# needs: paddlepaddle=={version}" + UIE.format(arguments=PARSED, mask=None))
    assert (finding["code"], finding["silent"]) == ("ML842", silent)
    assert wording in finding["message"]


@pytest.mark.parametrize("header", ["", "# needs: paddlepaddle==3.3.1"])
def test_compress_after_export_model_is_no_warning_otherwise(linter, header):
    assert check(linter, header + UIE.format(arguments=PARSED, mask="[None, None]")) == []


def test_plain_mask_depends_on_the_strategy(linter):
    def findings(arguments):
        return check(linter, UIE.format(arguments=arguments, mask='batch["attention_mask"]'))

    [undecided], [certain] = findings(PARSED), findings('CompressionArguments(strategy="dynabert+ptq")')
    assert (undecided["code"], undecided["severity"], certain["severity"]) == ("ML849", "warning", "error")
    assert "Only if the strategy includes dynabert" in undecided["message"]
    assert findings('CompressionArguments(strategy="ptq")') == []


def test_only_the_open_axis_is_reported_under_its_condition(linter):
    [finding] = check(linter, OPEN_SHAPE)
    line = OPEN_SHAPE.split("\n")[finding["location"]["row"] - 1]
    assert line[finding["location"]["column"] - 1 :].startswith("np.linspace(0, 1, height)")
    assert "Only if `args.shape is None` is true" in finding["message"]
