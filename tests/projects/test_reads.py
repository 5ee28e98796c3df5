"""A config is part of what a result depends on."""

import pytest

from modellint.engine import Session
from modellint.settings import Settings
from tests.projects.conftest import exported, severities
from tests.projects.test_configs import WAYS, naming


@pytest.mark.parametrize("way", ["yaml", "folder scanned on import", "hydra main", "mmengine"])
@pytest.mark.parametrize("kept", ["cache", "session"])
def test_editing_a_config_changes_the_result(folder, tmp_path, way, kept):
    script, files = WAYS[way]
    keep = {"cache": tmp_path / "cache"} if kept == "cache" else {"session": Session(Settings(), str(folder.root))}
    folder.export(script, {name: text for name, text in files.items() if "NAME" not in text})
    assert exported(folder.check(**keep)) == []
    for name, expected in [("Gate", ["error"]), ("Sound", []), ("Gate", ["error"])]:
        folder.write(naming(files, name))
        assert severities(exported(folder.check(**keep))) == expected


def test_a_file_that_only_a_config_names_gets_its_findings_when_checked_alone(folder):
    script, files = WAYS["hydra main"]
    assert folder.export(script, naming(files, "Gate")) == exported(folder.check("layers.py")) != []
