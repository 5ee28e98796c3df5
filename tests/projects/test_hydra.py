"""A composed config is the one that Hydra itself composes."""

import runpy

import pytest

from tests.interpreter.harness import interpret, world_of

FILES = {
    "main.yaml": """
        defaults:
          - base
          - model: small
          - model@teacher: large
          - optional absent: nothing
          - data: null
          - _self_
          - experiment: null
        width: 8
        rate: 1e-3
        name: run-${model.depth}-${width}
    """,
    "base.yaml": "width: 1\nseed: 3\nsizes: [1, '${width}']",
    "model/small.yaml": "defaults: [common, {head: linear}]\ndepth: 2\nwide: ${width}\nagain: ${.depth}",
    "model/large.yaml": "defaults: [_self_, common]\ndepth: 9\nact: gelu",
    "model/common.yaml": "act: relu\ninner: {up: '${..depth}'}",
    "model/head/linear.yaml": "kind: linear",
    "model/head/mlp.yaml": "kind: mlp",
    "data/toy.yaml": "# @package loader.set\nrows: 5",
    "extra/one.yaml": "flag: true",
    "experiment/big.yaml": "# @package _global_\ndefaults: [{override /model: large}]\nmodel: {depth: 11}\nwidth: 64",
}
SCRIPT = """
    from hydra import compose, initialize_config_dir
    from omegaconf import OmegaConf

    def composed():
        with initialize_config_dir({folder!r}, version_base=None):
            return OmegaConf.to_container(compose({name!r}, overrides={overrides!r}), resolve=True)
"""


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("main", []),
        ("main", ["model=large", "width=16"]),
        ("main", ["model/head=mlp", "data=toy"]),
        ("main", ["experiment=big"]),
        ("main", ["+extra=one", "+model.added=[1,2]"]),
        ("model/large", []),
    ],
)
def test_composition(folder, name, overrides):
    pytest.importorskip("hydra")
    folder.write({f"conf/{path}": text for path, text in FILES.items()})
    folder.write({"run.py": SCRIPT.format(folder=str(folder.root / "conf"), name=name, overrides=overrides)})
    real = runpy.run_path(str(folder.root / "run.py"))["composed"]()
    assert interpret(world_of(folder.root), folder.root / "run.py", "composed") == real
