"""A table that other files fill gives the layer that importing them would have put there."""

import pytest

from tests.projects.conftest import exported, layers, severities

BY_CLASS_NAME = "TABLE = {}\ndef register(cls):\n    TABLE[cls.__name__] = cls\n    return cls\n"
OBJECT = """
class Registry:
    def __init__(self):
        self._entries = {}
    def add(self, name, entry=None):
        def put(cls):
            if name in self._entries:
                raise KeyError(name)
            self._entries[name] = cls
            return cls
        return put(entry) if entry else put
    def __getitem__(self, name):
        if name not in self._entries.keys():
            raise KeyError(name)
        return self._entries[name]
TABLE = Registry()
"""
BASE = "from torch import nn\nTABLE = {}\nclass Base(nn.Module):\n"
HOOK = "    def __init_subclass__(cls):\n        TABLE[getattr(cls, 'key', cls.__name__)] = cls\n"
META = """
from torch import nn
TABLE = {}
class Meta(type):
    def __new__(meta, name, bases, members):
        TABLE[name] = super().__new__(meta, name, bases, members)
        return TABLE[name]
class Base(nn.Module, metaclass=Meta): pass
"""
IMPORT = "from zoo.registry import *"
WAYS = {
    "decorator": (BY_CLASS_NAME, layers(IMPORT, "@register", "@register"), "Gate", "Sound"),
    "lower case": (BY_CLASS_NAME.replace("__]", "__.lower()]"), layers(IMPORT, *["@register"] * 2), "gate", "sound"),
    "alias": (OBJECT, layers(IMPORT, "@TABLE.add(\n    'fancy-b0'\n)", "@TABLE.add('plain')"), "fancy-b0", "plain"),
    "call": (OBJECT, layers(IMPORT, after="TABLE.add('a', Gate)\nTABLE.add('b', Sound)"), "a", "b"),
    "store": ("TABLE = {}", layers(IMPORT, after="TABLE['a'] = Gate\nTABLE['b'] = Sound"), "a", "b"),
    "subclass hook": (BASE + HOOK, layers(IMPORT, base="Base", attribute="key = 'odd'"), "odd", "Sound"),
    "metaclass": (META, layers(IMPORT, base="Base"), "Gate", "Sound"),
}


def package(way):
    registry, own = WAYS[way][:2]
    return {"zoo/__init__.py": "from . import nets", "zoo/registry.py": registry, "zoo/nets.py": own, "layers.py": ""}


@pytest.mark.parametrize("way", WAYS)
def test_the_registered_layer_is_exported(folder, way):
    faulty, sound = WAYS[way][2:]
    script = "from zoo.registry import TABLE\nmodel = TABLE[{!r}]()"
    assert severities(folder.export(script.format(faulty), package(way))) == ["error"]
    assert folder.export(script.format(sound), package(way)) == []
    assert not folder.check().coverage.gaps


def test_an_open_name_takes_each_candidate(folder):
    script = "import sys\nfrom zoo.registry import TABLE\nname = sys.argv[1]\nmodel = TABLE[name]()"
    (finding,) = folder.export(script, package("decorator"))
    assert finding.severity == "warning"
    assert finding.message.endswith("Only if `name` is 'Gate'.")


def test_of_too_many_candidates_those_that_the_script_names_are_taken(folder):
    others = IMPORT + "".join(f"\n@register\nclass Other{number}: pass" for number in range(60))
    script = "import hub\nfrom zoo.registry import TABLE\nmodel = TABLE[hub.config('org/{}-small')['type']]()"
    files = package("decorator") | {"zoo/others.py": others}
    assert severities(folder.export(script.format("gate"), files)) == ["warning"]
    assert folder.export(script.format("unheard"), files) == []
    assert any("export" in gap.message and "not found" in gap.message for gap in folder.check().coverage.gaps)


def test_a_class_that_goes_into_another_table_is_not_taken(folder):
    files = package("decorator")
    files["zoo/registry.py"] += BY_CLASS_NAME.replace("TABLE", "LOSSES").replace("register", "loss")
    files["zoo/nets.py"] = layers(IMPORT, "@loss", "@register")
    assert folder.export("from zoo.registry import TABLE\nmodel = TABLE['Gate']()", files) == []


def test_subclasses_are_found_in_other_files(folder):
    files = package("subclass hook") | {"zoo/registry.py": BASE + "    pass"}
    script = "from zoo.registry import Base\nmodel = {{c.__name__: c for c in Base.__subclasses__()}}[{!r}]()"
    assert severities(folder.export(script.format("Gate"), files)) == ["error"]
    assert folder.export(script.format("Sound"), files) == []


def test_a_package_that_imports_lazily(folder):
    lazy = "import importlib\ndef __getattr__(name):\n    return getattr(importlib.import_module('layers'), name)"
    assert severities(folder.export("from zoo import Gate\nmodel = Gate()", {"zoo/__init__.py": lazy})) == ["error"]


def test_a_registered_attention_function_is_followed(folder):
    attention = """
        from transformers import AttentionInterface
        def odd(x):
            return x * 2 if x.sum() > 0 else x
        AttentionInterface.register("odd", odd)
    """
    script = """
        import attention
        from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS
        class Net(torch.nn.Module):
            def forward(self, x):
                return ALL_ATTENTION_FUNCTIONS.get_interface({!r}, torch.relu)(x)
        model = Net()
    """
    assert severities(folder.export(script.format("odd"), {"attention.py": attention})) == ["error"]
    assert folder.export(script.format("eager"), {}) == []


def test_a_registration_that_is_added_or_removed_is_seen_through_the_cache(folder, tmp_path):
    files = package("decorator") | {"zoo/nets.py": layers(IMPORT)}
    assert folder.export("from zoo.registry import TABLE\nmodel = TABLE['Gate']()", files) == []
    for change, expected in [({}, []), ({"zoo/new.py": WAYS["decorator"][1]}, ["error"]), ({"zoo/new.py": ""}, [])]:
        folder.write(change)
        assert severities(exported(folder.check(cache=tmp_path / "cache"))) == expected


def test_a_stock_layer_has_none_of_a_frameworks_marks(folder):
    script = "import layers\nmodel = layers.Sound() if hasattr(torch.nn.BatchNorm2d, '_abbr_') else layers.Gate()"
    assert severities(folder.export(script, {})) == ["error"]


LISTINGS = {
    "globals": "from layers import *\ndef table():\n    return {k.lower(): v for k, v in globals().items()}",
    "getmembers": "import inspect, layers\ndef table():\n"
    "    return {name.lower(): cls for name, cls in inspect.getmembers(layers, inspect.isclass)}",
    "dir": "import layers\ndef table():\n    return {name.lower(): getattr(layers, name) for name in dir(layers)}",
    "on import": "from layers import Gate, Sound\nALL = {k.lower(): v for k, v in globals().items()}\ntable = ALL.copy",
}


@pytest.mark.parametrize("way", LISTINGS)
def test_a_table_made_by_listing_a_module(folder, way):
    script = "import zoo\nmodel = zoo.table()[{!r}]()"
    assert severities(folder.export(script.format("gate"), {"zoo.py": LISTINGS[way]})) == ["error"]
    assert folder.export(script.format("sound"), {}) == []


def test_a_subclass_whose_bases_stand_on_lines_of_their_own(folder):
    files = {"zoo/__init__.py": "", "zoo/base.py": "from torch import nn\nclass Base(nn.Module): pass", "layers.py": ""}
    files["zoo/nets.py"] = layers("from zoo.base import Base", base="\n    Base,\n")
    script = "from zoo.base import Base\nmodel = {cls.__name__: cls for cls in Base.__subclasses__()}['Gate']()"
    assert severities(folder.export(script, files)) == ["error"]


def test_the_builtins_of_six(folder):
    script = "import layers\nfrom six.moves import map\n[model] = map(layers.Gate, [4])"
    assert severities(folder.export(script, {})) == ["error"]


def test_a_table_whose_class_takes_type_arguments(folder):
    table = """
        from typing import TypeVar
        T = TypeVar("T")
        class Table(dict[str, T]):
            def register(self, cls):
                self[cls.__name__] = cls
                return cls
        MODELS = Table[type]()
    """
    files = {"table.py": table, "layers.py": layers("from table import MODELS", "@MODELS.register")}
    assert severities(folder.export("import layers, table\nmodel = table.MODELS['Gate']()", files)) == ["error"]


def test_classes_that_register_from_inside_another(folder):
    presets = """
        import layers
        PRESETS = {}
        def preset(name):
            def add(cls):
                PRESETS[name] = cls
                return cls
            return add
        class Presets:
            @preset("small")
            class Small:
                layer = layers.Gate
        def build(name):
            if name not in PRESETS:
                raise KeyError(name)
            return PRESETS[name].layer()
    """
    script = "import presets\nname = 'small_v1'\nmodel = presets.build(name[: name.rindex('_')])"
    assert severities(folder.export(script, {"presets.py": presets})) == ["error"]
