"""The layer that a config file names is the one that reaches the call, whichever library reads the file."""

import pytest

from tests.projects.conftest import layers, severities

BY_NAME = "import layers\nmodel = getattr(layers, config['type'])()"
YAML, JSON = {"net.yaml": "type: NAME\n"}, {"net.json": '{"type": "NAME"}'}
TARGET = {"net.yaml": "size: 4\nmodel:\n  _target_: layers.NAME\n"}
REGISTERED = layers(
    "from mmengine.registry import Registry\nMODELS = Registry('m')", *["@MODELS.register_module()"] * 2
)
WAYS = {
    "yaml": (f"import yaml\nconfig = yaml.safe_load(open('net.yaml'))\n{BY_NAME}", YAML),
    "yaml merge key": (
        f"import yaml\nconfig = yaml.safe_load(open('net.yaml'))['net']\n{BY_NAME}",
        {"net.yaml": "base: &base {type: NAME}\nnet:\n  <<: *base\n  data: !Folder {}\n"},
    ),
    "json beside the script": (
        "import json, os\nwith open(os.path.join(os.path.dirname(__file__), 'net.json')) as file:\n"
        f"    config = json.loads(file.read())\n{BY_NAME}",
        JSON,
    ),
    "toml": (
        f"import tomllib\nconfig = tomllib.load(open('net.toml', 'rb'))\n{BY_NAME}",
        {"net.toml": "type = 'NAME'"},
    ),
    "folder scanned on import": (
        f"from zoo import CONFIGS\nconfig = CONFIGS['net']\n{BY_NAME}",
        {
            "zoo/__init__.py": "import json, pathlib\nCONFIGS = {}\ndef scan():\n"
            "    for path in pathlib.Path(__file__).parent.glob('*.json'):\n"
            "        CONFIGS[path.stem] = json.loads(path.read_text())\nscan()\n",
            "zoo/net.json": JSON["net.json"],
        },
    ),
    "default of an option": (
        "import argparse, yaml\nparser = argparse.ArgumentParser()\nparser.add_argument('-c', '--config-file', "
        f"default='net.yaml')\nconfig = yaml.safe_load(open(parser.parse_args().config_file))\n{BY_NAME}",
        YAML,
    ),
    "command line in the script": (
        "import argparse, yaml\nparser = argparse.ArgumentParser()\nparser.add_argument('stem')\n"
        "parser.add_argument('--suffix', default='json', type=lambda text: text.lower())\n"
        "args = parser.parse_args(['net', '--suffix', 'YAML'])\n"
        f"config = yaml.safe_load(open(args.stem + '.' + args.suffix))\n{BY_NAME}",
        YAML,
    ),
    "cleaned text": (
        "import re, yaml\ntext = open('net.yaml').read()\nif not text.isprintable():\n"
        f"    text = re.sub('[\\\\x00-\\\\x08]+', '', text)\nconfig = yaml.safe_load(text) or {{}}\n{BY_NAME}",
        YAML,
    ),
    "python file": (
        "import importlib.util as util\nspec = util.spec_from_file_location('c', 'conf/net.py')\n"
        f"module = util.module_from_spec(spec)\nspec.loader.exec_module(module)\nconfig = module.config\n{BY_NAME}",
        {"conf/net.py": "config = {'type': 'NAME'}"},
    ),
    "import path": (
        "import importlib, yaml\nmodule, name = yaml.safe_load(open('net.yaml'))['target'].rsplit('.', 1)\n"
        "model = getattr(importlib.import_module(module), name)()",
        {"net.yaml": "target: layers.NAME"},
    ),
    "eval": (
        "import yaml\nfrom layers import *\nmodel = eval(yaml.safe_load(open('net.yaml'))['layer'])",
        {"net.yaml": "layer: NAME()"},
    ),
    "easydict": (
        "import yaml, layers\nfrom easydict import EasyDict\n"
        "model = vars(layers)[EasyDict(yaml.safe_load(open('net.yaml'))).model.type]()",
        {"net.yaml": "model: {type: NAME}"},
    ),
    "yacs": (
        "import layers\nfrom yacs.config import CfgNode\nclass Node(CfgNode): pass\ncfg = Node()\ncfg.MODEL = Node()\n"
        "cfg.MODEL.TYPE = 'Gate'\ncfg.merge_from_file('net.yaml')\nmodel = getattr(layers, cfg.MODEL.TYPE)()",
        {"net.yaml": "MODEL: {TYPE: NAME}"},
    ),
    "hydra main": (
        "import hydra\n@hydra.main(config_path='conf', config_name='run')\ndef build(cfg):\n"
        "    return hydra.utils.instantiate(cfg.model)\nmodel = build()",
        {"conf/run.yaml": "defaults: [{model: net}]\nkind: NAME", "conf/model/net.yaml": "_target_: layers.${kind}"},
    ),
    "hydra nested": (
        "from hydra.utils import instantiate\nfrom omegaconf import OmegaConf\n"
        "model = instantiate(OmegaConf.load('net.yaml'))()",
        {"net.yaml": "_target_: torch.nn.Sequential\n_partial_: true\n_args_:\n  - _target_: layers.NAME\n"},
    ),
    "hyperpyyaml": (
        "from hyperpyyaml import load_hyperpyyaml\nmodel = load_hyperpyyaml(open('net.yaml'))['model']",
        {"net.yaml": "layer: !new:layers.NAME\nmodel: !new:torch.nn.Sequential\n  - !ref <layer>\n"},
    ),
    "mmengine": (
        "from mmengine import Config\nfrom layers import MODELS\nmodel = MODELS.build(Config.fromfile('c/b.py').model)",
        {
            "layers.py": REGISTERED,
            "c/a.py": "model = dict(type='Gate', width=4)",
            "c/b.py": "_base_ = ['a.py']\nmodel = dict(_delete_=True, type='NAME')",
        },
    ),
    "hub mixin": (
        "import layers\nfrom huggingface_hub import PyTorchModelHubMixin\n"
        "class Net(torch.nn.Sequential, PyTorchModelHubMixin):\n    def __init__(self, type):\n"
        "        super().__init__(getattr(layers, type)())\nmodel = Net.from_pretrained('saved')",
        {"saved/config.json": JSON["net.json"]},
    ),
    "checkpoint": (
        "import layers, lightning\nclass Net(lightning.LightningModule):\n    def __init__(self, type):\n"
        "        super().__init__()\n        self.forward = getattr(layers, type)().forward\n"
        "model = Net.load_from_checkpoint('a.ckpt', hparams_file='net.yaml')",
        YAML,
    ),
    "saved transformers config": (
        "import layers\nfrom transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel\n"
        "class NetConfig(PreTrainedConfig):\n    model_type = 'net'\nclass Net(PreTrainedModel):\n"
        "    def __init__(self, config):\n        super().__init__(config)\n"
        "        self.body = getattr(layers, config.type)()\n    def forward(self, x):\n        return self.body(x)\n"
        "AutoConfig.register('net', NetConfig)\nAutoModel.register(NetConfig, Net)\n"
        "model = AutoModel.from_pretrained('saved')",
        {"saved/config.json": '{"model_type": "net", "type": "NAME"}'},
    ),
}


def naming(files, name):
    return {path: text.replace("NAME", name) for path, text in files.items()}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("name", "expected"), [("Gate", ["error"]), ("Sound", [])])
def test_the_named_layer_is_exported(folder, way, name, expected):
    script, files = WAYS[way]
    assert severities(folder.export(script, naming(files, name))) == expected


@pytest.mark.parametrize(
    ("way", "file", "row", "column"),
    [
        ("yaml", "net.yaml", 1, 7),
        ("json beside the script", "net.json", 1, 10),
        ("import path", "net.yaml", 1, 9),
        ("eval", "net.yaml", 1, 8),
        ("hydra nested", "net.yaml", 4, 15),
        ("hyperpyyaml", "net.yaml", 1, 8),
        ("mmengine", "c/b.py", 2, 34),
    ],
)
def test_a_finding_points_at_the_line_that_chose_the_layer(folder, way, file, row, column):
    script, files = WAYS[way]
    (finding,) = folder.export(script, naming(files, "Gate"))
    (chosen,) = [one.location for one in finding.related if one.message == "`Gate` is chosen here"]
    assert (chosen.filename, *chosen.start) == (str(folder.root / file), row, column)


def test_a_tag_that_would_run_code_stays_data(folder):
    marker = folder.root / "ran"
    files = {"net.yaml": f"type: Gate\nhook: !!python/object/apply:os.mkdir ['{marker}']\n"}
    assert severities(folder.export(WAYS["yaml"][0].replace("safe_load", "unsafe_load"), files)) == ["error"]
    assert not marker.exists()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "it was not found"),
        ({"net.yaml": "a: 1\ntype: [Gate\n"}, "it is not valid YAML"),
        ({"net.yaml": "[" * 5000}, "it is nested too deeply"),
        ({"net.yaml": "type: Gate\n" + "#" * 400_000}, "it has more than 300,000 characters"),
    ],
)
def test_a_config_that_cannot_be_read_is_named_in_the_coverage(folder, files, cause):
    assert folder.export(WAYS["yaml"][0], files) == []
    messages = [gap.message for gap in folder.check().coverage.gaps]
    assert any("was not found" in message and "export" in message for message in messages), messages
    assert any(f"the config `net.yaml`, as {cause}" in message for message in messages), messages


def test_a_file_outside_the_project_is_not_read(folder):
    folder.write({"../net.yaml": "type: Gate"})
    assert folder.export(WAYS["yaml"][0].replace("'net.yaml'", "'../net.yaml'"), {}) == []


def test_aliases_that_multiply_are_read_once(folder):
    rows = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    files = {"net.yaml": "\n".join(["type: Gate", "a0: &a0 [x]", *rows])}
    assert severities(folder.export(WAYS["yaml"][0], files)) == ["error"]


def test_a_test_of_an_option_takes_both_ways(folder):
    script = """
        import argparse, layers
        parser = argparse.ArgumentParser()
        parser.add_argument("--kind", default="sound")
        model = layers.Gate() if parser.parse_args().kind.lower() == "gate" else layers.Sound()
    """
    (finding,) = folder.export(script, {})
    assert finding.severity == "warning"
    assert "Only if" in finding.message


def test_one_optional_key_leaves_the_others_known_through_copies(folder):
    script = """
        import json, os, layers
        given = json.load(open("net.json"))
        if os.environ.get("WIDE"):
            given["width"] = 8
        config = {}
        for key, value in {key: value for key, value in given.items() if value is not None}.items():
            config[key] = value
        model = getattr(layers, config.pop("type", "Sound"))(**config)
    """
    assert severities(folder.export(script, {"net.json": '{"type": "Gate", "depth": null}'})) == ["error"]


def test_a_loader_that_tries_one_name_after_another_takes_the_config_that_is_there(folder):
    script = """
        import json, os, yaml, layers
        if os.path.exists("mine/config.json"):
            config = json.load(open("mine/config.json"))
        else:
            config = yaml.safe_load(open("mine/config.yaml"))
        model = getattr(layers, config["type"])()
    """
    assert severities(folder.export(script, {"mine/config.yaml": "type: Gate"})) == ["error"]
    assert not folder.check().coverage.gaps


@pytest.mark.parametrize("lookup", ["getattr(layers, name)", "zoo.TABLE[name]"])
def test_a_misspelt_name_in_a_config_is_named_in_the_coverage(folder, lookup):
    script = f"import layers, yaml, zoo\nname = yaml.safe_load(open('net.yaml'))['type']\nmodel = {lookup}()"
    files = {"net.yaml": "width: 4\ntype: GATE", "zoo.py": "import layers\nTABLE = {'Gate': layers.Gate}"}
    assert folder.export(script, files) == []
    assert any("the name 'GATE' from net.yaml:2" in gap.message for gap in folder.check().coverage.gaps)
