import pytest

from modellint.engine import codec
from modellint.settings import Deployment, Input, Settings


def test_settings_reach_a_worker_whole():
    inputs = (Input("x", ("batch", 3)),)
    settings = Settings(python=".venv", deployments=(Deployment("net", "m.py:Net", ("onnx",), inputs=inputs),))
    assert codec.loads(codec.dumps(settings), Settings) == settings


@pytest.mark.parametrize("text", ["null", "1.5", "true", "[1]"])
def test_a_union_takes_only_its_own_types(text):
    with pytest.raises(codec.Malformed):
        codec.loads(text, int | str)
