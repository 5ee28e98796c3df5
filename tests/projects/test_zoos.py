"""Models that are asked for by a name, which a framework's own index explains."""

import pytest

from tests.projects.conftest import exported, layers, severities

ZOO = {
    "zoo/__init__.py": """
        from importlib.metadata import distribution
        from mmengine import Config
        from modelindex.load_model_index import load
        from zoo.layers import MODELS
        def get_model(name):
            root = distribution("zoo").locate_file("zoo")
            index = load(str(root / "model-index.yml"))
            index.build_models_with_collections()
            known = {model.name.lower(): model for model in index.models}
            return MODELS.build(Config.fromfile(root / known[name].config).model)
    """,
    "zoo/layers.py": layers(
        "from mmengine import Registry\nMODELS = Registry('model')", *["@MODELS.register_module()"] * 2
    ),
    "zoo/model-index.yml": "Import: [configs/metafile.yml, model-index.yml]\nModels: {Name: Sound, Config: sound.py}",
    "zoo/configs/metafile.yml": "Models:\n  - {Name: Gate-4, Config: configs/gate.py}",
    "zoo/configs/gate.py": "model = dict(type='Gate')",
    "zoo/sound.py": "model = dict(type='Sound')",
}
NLP = {
    "paddlenlp/__init__.py": "",
    "paddlenlp/transformers/__init__.py": "from .model_utils import PretrainedModel\nfrom .tiny.modeling import *",
    "paddlenlp/transformers/model_utils.py": "import paddle\nclass PretrainedModel(paddle.nn.Layer): ...",
    "paddlenlp/transformers/tiny/__init__.py": "",
    "paddlenlp/transformers/tiny/modeling.py": """
        import numpy
        from .. import PretrainedModel
        class TinyConfig:
            def __init__(self, centred):
                self.centred = centred
        class TinyModel(PretrainedModel):
            config_class = TinyConfig
            pretrained_init_configuration = {"centred": {"centred": True}, "plain": {"centred": False}}
            def __init__(self, config):
                super().__init__(config)
            def forward(self, x):
                return x - float(numpy.median(x)) if self.config.centred else x
    """,
}


@pytest.mark.parametrize("name, expected", [("gate-4", ["error"]), ("sound", [])])
def test_a_model_index(folder, name, expected):
    files = {**ZOO, "layers.py": ""}
    assert severities(folder.export(f"import zoo\nmodel = zoo.get_model({name!r})", files)) == expected
    assert not folder.check().coverage.gaps


def test_a_model_that_the_index_lacks_is_a_gap(folder):
    folder.export("import zoo\nmodel = zoo.get_model('absent')", {**ZOO, "layers.py": ""})
    analysis = folder.check()
    assert not exported(analysis)
    assert any("was not found" in gap.message for gap in analysis.coverage.gaps)


@pytest.mark.parametrize("name, expected", [("centred", ["error"]), ("plain", []), ("downloaded", ["warning"])])
def test_the_sources_of_paddlenlp_are_read(folder, name, expected):
    script = f"""
        import paddle
        from paddlenlp.transformers import TinyModel
        model = TinyModel.from_pretrained({name!r})
        paddle.jit.save(model, "out", input_spec=[paddle.static.InputSpec([None, 4])])
    """
    folder.write({**NLP, "main.py": script})
    assert severities(folder.check().findings) == expected


def test_a_name_that_a_compiled_pattern_takes_apart(folder):
    script = """
        import re, layers
        NAME = re.compile(r"([A-Za-z]+)-(\\d+)")
        kind, width = NAME.fullmatch("Gate-4").groups()
        model = getattr(layers, kind)(int(width))
    """
    assert severities(folder.export(script, {})) == ["error"]


BUNDLE = """
width: 2
device: "$torch.device('cuda' if torch.cuda.is_available() else 'cpu')"
network_def: {_target_: Gate, width: "$@width * 2", _desc_: the model}
network: "$@network_def.to(@device)"
wrapped: {_target_: torch.nn.Sequential, _disabled_: true}
parts: [{_target_: layers.Sound}, "@network"]
copy: "%network_def"
loop: "@loop"
"""


@pytest.mark.parametrize(
    "lines, expected, gaps",
    [
        ("model = parser.get_parsed_content('network')", ["error"], 0),
        ("model = parser.copy", ["error"], 0),
        ("model = parser.get_parsed_content('parts#1')", ["error"], 0),
        ("model = parser.get_parsed_content('parts::0')", [], 0),
        ("parser['network_def'] = {'_target_': 'layers.Sound'}\nmodel = parser.network", [], 0),
        ("model = parser.loop", [], 1),
    ],
)
def test_a_bundle_of_monai(folder, lines, expected, gaps):
    files = {"monai/__init__.py": "", "monai/networks/nets.py": "from layers import Gate", "bundle.yaml": BUNDLE}
    files["monai/bundle.py"] = "class ConfigParser: ..."
    script = (
        f"from monai.bundle import ConfigParser\nparser = ConfigParser()\nparser.read_config('bundle.yaml')\n{lines}"
    )
    assert severities(folder.export(script, files)) == expected
    assert len(folder.check().coverage.gaps) == gaps
