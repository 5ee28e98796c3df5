"""What a script does before it ships a model must not hide the call."""

from string import ascii_letters

from tests.projects.conftest import exported, layers, severities

BUSY = "def busy():\n    [a + b for a in range(200) for b in range({})]\n"


def test_a_stage_that_seems_to_fail_leaves_a_gap_and_the_script_goes_on(folder):
    script = "import layers, stages\ndef main():\n    stages.busy()\n    return layers.Gate()\nmodel = main()"
    assert severities(folder.export(script, {"stages.py": BUSY.format(2) + "    raise OSError\n"})) == ["error"]
    assert any("raises OSError" in gap.message for gap in folder.check().coverage.gaps)


def test_errands_do_not_use_up_the_steps(folder):
    script = "import layers, stages\n" + "stages.busy([])\n" * 8 + "model = layers.Gate()"
    assert severities(folder.export(script, {"stages.py": BUSY.format(64).replace("()", "(log)", 1)})) == ["error"]
    assert any("`busy`, which takes more steps" in gap.message for gap in folder.check().coverage.gaps)


def test_an_optional_package_is_taken_to_be_installed(folder):
    script = """
        import layers
        def build():
            try:
                import not_installed_here
            except ImportError:
                raise ImportError("install it")
            return layers.Gate()
        model = build()
    """
    assert severities(folder.export(script, {})) == ["error"]


def test_no_size_error_rests_on_an_assumed_batch_axis_or_on_a_call_that_cannot_bind(folder):
    script = """
        import torch
        from torch import nn
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.lstm, self.fc = nn.LSTM(8, 8, batch_first=True), nn.Linear(8, 5)
            def forward(self, x, extra=None):
                return self.fc(self.lstm(x)[0])
        def train(data):
            net = Net()
            nn.CrossEntropyLoss()(net(torch.tensor(data)), torch.zeros(len(data), 5))
        def misfit():
            Net()(torch.ones(2, 3), None, extra=1)
    """
    folder.write({"main.py": script})
    assert [finding.code for finding in folder.check().findings if finding.code.startswith("ML0")] == []


ZOO = """
    import layers, torch
    class Large(layers.Sound):
        def __init__(self, name):
            super().__init__()
            self.table = [a + b for a in range(200) for b in range(20)]
    for name in {}:
        {}
    model = layers.Gate()
"""


def test_a_survey_of_many_models_does_not_use_up_the_steps(folder):
    assert severities(folder.export(ZOO.format(list(ascii_letters), "Large(name)"), {})) == ["error"]
    assert any("builds model after model" in gap.message for gap in folder.check().coverage.gaps)
    folder.export(ZOO.format(list("abcdef"), "torch.jit.script(Large(name))"), {})
    assert not any("builds model after model" in gap.message for gap in folder.check().coverage.gaps)


def test_a_long_function_that_is_left_to_its_own_entry_still_has_its_findings(folder):
    driver = """
        import layers, stages, torch
        def drive(options):
            torch.export.export(layers.Gate(), (torch.ones(2, 4),))
            stages.busy()
            stages.rest()
    """
    hook = "import driver\ndef on_end(options):\n    driver.drive(options)\n"
    stages = BUSY.format(100) + "def rest():\n    pass\n"
    folder.write({"layers.py": layers(), "stages.py": stages, "driver.py": driver, "hook.py": hook})
    [finding] = exported(folder.check())
    assert finding.severity == "error"
    assert not any(one.location.filename.endswith("hook.py") for one in finding.related)


def test_every_class_that_the_model_may_be_of_is_shipped_however_many_options_came_before(folder):
    script = """
        import argparse, layers
        args = argparse.ArgumentParser().parse_args()
        def tire():
            if args.quiet:
                return
            [a + b for a in range(200) for b in range(30)]
        class Long(layers.Sound):
            def __init__(self):
                super().__init__()
                self.table = [a + b for a in range(20) for b in range(20)]
        def build():
            return (Long if args.long else layers.Gate)()
        tire()
        model = build()
    """
    assert severities(folder.export(script, {})) == ["warning"]


def test_a_short_stage_that_seems_to_fail_does_not_lose_its_callers_result(folder):
    script = """
        import layers, stages
        def score():
            raise OSError
        def main():
            model = layers.Gate()
            stages.busy()
            result = score()
            return model, result
        model, _ = main()
    """
    assert severities(folder.export(script, {"stages.py": BUSY.format(2)})) == ["error"]
