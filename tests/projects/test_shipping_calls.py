"""A model that is shipped is followed to that call, or else the coverage says that it was not."""

import pytest

from modellint.engine import Session
from modellint.settings import Settings
from tests.projects.conftest import exported, layers, severities

KIT = {
    "kit/__init__.py": "from kit import layers, task",
    "kit/table.py": """
        TABLE = {}
        def register(cls):
            TABLE[cls.__name__] = cls
            return cls
        def build(name, *args):
            return TABLE[name](*args)
    """,
    "kit/builder.py": """
        import torch
        from kit.table import build
        def build_task(name, net):
            return build(name, net)
    """,
    "kit/layers.py": layers("from kit.table import register", "@register"),
    "kit/task.py": """
        import torch
        from kit.table import build, register
        @register
        class Task:
            def __init__(self, net):
                self.net = build(net)
            def release(self):
                torch.export.export(self.net, (torch.ones(2, 4),))
    """,
}
RELEASE = "build_task('Task', 'Gate').release()"


def messages(analysis):
    return [gap.message for gap in analysis.coverage.gaps]


@pytest.mark.parametrize(
    "path, script",
    [
        ("main.py", RELEASE),
        ("kit/cli.py", f"def main():\n    {RELEASE}\nif __name__ == '__main__':\n    main()"),
    ],
)
def test_a_script_that_names_no_model_and_no_tool(folder, path, script):
    folder.write({**KIT, path: f"from kit.builder import build_task\n{script}"})
    analysis = folder.check()
    assert severities(exported(analysis)) == ["error"]
    assert not messages(analysis)


def test_a_method_that_ships_and_is_never_called_is_a_gap(folder):
    folder.write(KIT)
    (gap,) = folder.check().coverage.gaps
    assert gap.message == "No model was followed to this `torch.export.export`, as no call of `Task.release` was seen."
    assert gap.location.filename.endswith("task.py")


def test_under_a_target_every_model_is_checked_anyway(folder):
    folder.write(KIT)
    assert not messages(folder.check(session=Session(Settings(targets=("export",)), str(folder.root))))


@pytest.mark.parametrize("last, count", [("torch.export.export(model, (torch.ones(2),))", 1), ("torch.ones(2)", 0)])
def test_a_function_that_stops_before_its_call_is_a_gap(folder, last, count):
    script = f"""
        import torch
        def build(name):
            raise ValueError(name)
        def main():
            model = build("unheard of")
            {last}
        main()
    """
    folder.write({"layers.py": layers(), "main.py": script})
    assert sum("raises ValueError" in message for message in messages(folder.check())) == count


NOT_FOUND = "The model whose `export` is called was not found."


@pytest.mark.parametrize(
    "script, expected",
    [
        ("from absent import Model\nModel('a.pt').export()", ["The import `absent` did not resolve."]),
        ("import absent\nmodel = absent.Model()\nmodel.to_onnx('a')", ["The import `absent` did not resolve."]),
        ("from kit.builder import build\nmodel = build('Unheard')\nmodel.export()", [NOT_FOUND]),
        (
            "from kit.builder import build\ndef main():\n    one = build('Unheard')\n    one.export()\nmain()",
            [NOT_FOUND],
        ),
        ("class Sheet:\n    def export(self): ...\nsheet = Sheet()\nsheet.export()", []),
        ("import torch, kit\ntorch.export.export(kit.layers.Sound(), (torch.ones(2),))", []),
    ],
)
def test_a_method_that_ships_an_object_of_which_nothing_is_known(folder, script, expected):
    folder.write({**KIT, "kit/task.py": "", "main.py": script})
    assert messages(folder.check()) == expected
