"""What stands in for the arguments of a class that nothing builds must not make up a fault."""

STEM = """
from torch import nn
class Stem(nn.Module):
    def __init__(self, width=4):
        super().__init__()
        self.fc = nn.Linear(width, width)
    def forward(self, x):
        return self.fc(x), self.fc(x)
"""


def test_a_decorated_constructor_gets_its_own_parameters(folder):
    model = """
import functools
def resolving(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper
class Options:
    def __init__(self, kind="relu"):
        self.kind = kind
class Head(Stem):
    @resolving
    def __init__(self, options: Options):
        super().__init__()
        self.act = nn.ReLU() if options.kind == "relu" else open("table")
"""
    folder.write({"model.py": STEM + model})
    assert not folder.check().findings


def test_a_parameter_that_is_called_is_no_instance_of_its_annotation(folder):
    model = """
class Net(nn.Module):
    def __init__(self, stem: Stem):
        super().__init__()
        self.stem = stem(8)
"""
    folder.write({"model.py": STEM + model})
    assert not folder.check().findings


def test_a_key_that_is_missing_on_the_only_way_left(folder):
    model = """
class Net(nn.Module):
    def __init__(self, wide):
        super().__init__()
        name = "wide" if wide else "narrow"
        self.stem = Stem() if not wide else {"narrow": Stem}[name]()
"""
    folder.write({"model.py": STEM + model})
    assert not folder.check().findings


def test_a_batch_size_that_was_lost_is_not_taken_to_be_dynamic(folder):
    script = """
        import paddle
        class Net(paddle.nn.Layer):
            def __init__(self):
                super().__init__()
                self.conv = paddle.nn.Conv2D(3, 4, 1)
            def forward(self, x):
                y = self.conv(paddle.sinc_of_a_later_version(x))
                assert -1 not in y.shape[:1]
                return y
        paddle.jit.save(Net(), "net", input_spec=[paddle.static.InputSpec([1, 3, None, None])])
    """
    folder.write({"main.py": script})
    analysis = folder.check()
    assert not analysis.findings
    assert any("first size" in gap.message for gap in analysis.coverage.gaps)
