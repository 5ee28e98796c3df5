"""What a script does before it ships a model must not hide the call."""

from tests.projects.conftest import severities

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
