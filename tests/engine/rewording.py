"""Seeded changes to real model files: some keep the meaning, and some leave valid Python that means something else."""

import ast
import random
from pathlib import Path

from modellint.syntax.names import WORD

CASES = sorted((Path(__file__).parents[1] / "cases").rglob("*.py"))
_WORDS = """PackedSequence lambda try: yield import register( __setattr__ .setter torch.jit.script( nn.Module wrap hook
return cache mask loss config validate_args( .manual_seed( @ symbolic_trace( deepcopy( cfg args""".split()  # noqa: SIM905
_NAMES = ["mask", "loss", "cache", "cfg", "args", "count", "hook", "config", "model", "new", "log", "wrap", "tmp"]
_ODD = """None|0|-1|2.5|''|'a'|[]|{}|()|{1}|...|x|self|nn|torch|nn.ReLU|nn.ReLU()|lambda: 0|[x, None]|{'a': x}|x.shape|
x.sum()|10**30|torch.ones(2)|x if x.dim() else None|(i for i in x)|slice(1)|type(self)|b''|True"""
_ODD_VALUES = [ast.parse(text.strip(), mode="eval").body for text in _ODD.split("|")]
_CALLEES = """isinstance getattr setattr hasattr len range zip int max sum type super list dict sorted copy.deepcopy
torch.cat torch.zeros torch.where nn.PReLU nn.LayerNorm nn.GroupNorm nn.Conv2d nn.Sequential nn.ModuleDict nn.Parameter
nn.LSTM x.view x.permute x.split x.size self.register_buffer self.apply torch.jit.script torch.jit.trace
torch.fx.symbolic_trace torch.export.export torch.onnx.export torch.compile torch.save""".split()  # noqa: SIM905
_VALUES = (ast.Call, ast.Constant, ast.BinOp, ast.Compare, ast.Lambda, ast.Dict, ast.ListComp)
_CHANGED = (
    ast.Call, ast.Subscript, ast.BinOp, ast.Compare, ast.If, ast.While, ast.Assert, ast.For, ast.FunctionDef,
    ast.Assign, ast.AugAssign, ast.Return, ast.keyword,
)  # fmt: skip


def reworded(text: str, chance: random.Random) -> str:
    """Other layout, other comments, and other names for local variables."""
    tree = ast.parse(text)
    taken = {value for node in ast.walk(tree) for _, value in ast.iter_fields(node) if isinstance(value, str)}
    for function in [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]:
        nodes = list(ast.walk(function))
        if any(isinstance(node, (ast.Global, ast.Nonlocal, ast.ClassDef)) for node in nodes):
            continue
        outside = {node.id for part in (function.args, *function.decorator_list) for node in _names(part)}
        outside |= {getattr(node, field, None) for node in nodes for field in ("arg", "name", "asname")}
        outside |= {word for node in nodes if isinstance(node, ast.Constant) for word in WORD.findall(str(node.value))}
        inner = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
        nested = {name for node in nodes[1:] if isinstance(node, inner) for name in _names(node)}
        stored = {node.id for node in _names(function) if isinstance(node.ctx, ast.Store) and node not in nested}
        free = [name for name in chance.sample(_NAMES, len(_NAMES)) if name not in taken]
        renamed = dict(zip(sorted(stored - outside), free))
        for node in _names(function):
            node.id = renamed.get(node.id, node.id)
        if any(isinstance(node, ast.FunctionDef) for node in nodes[1:]):
            taken.update(renamed.values())
    lines = ast.unparse(tree).splitlines()
    commented, is_in_string = [], False
    for line in lines:
        is_in_string ^= line.count('"""') % 2 == 1
        comment = f"  # {' '.join(chance.sample(_WORDS, 4))}"
        commented.append(line if is_in_string else line + comment + "\n" * chance.randrange(2))
    return "\n".join(commented) + "\n"


def _names(node):
    return [part for part in ast.walk(node) if isinstance(part, ast.Name)]


def mutated(text: str, chance: random.Random) -> str:
    """Values of the wrong kind, other functions, calls of the wrong arity, and statements in the wrong place."""
    tree = ast.parse(text)
    donor = ast.parse(chance.choice(CASES).read_text(encoding="utf-8"))
    for _ in range(chance.randint(1, 6)):
        given = [node for node in (*ast.walk(tree), *ast.walk(donor)) if isinstance(node, _VALUES)]
        other = ast.parse(ast.unparse(chance.choice(chance.choice([_ODD_VALUES, given]))), mode="eval").body
        match node := chance.choice([node for node in ast.walk(tree) if isinstance(node, _CHANGED)]):
            case ast.Call() if chance.random() < 0.3:
                node.func = ast.parse(chance.choice(_CALLEES), mode="eval").body
            case ast.Call():
                at = chance.randint(0, len(node.args))
                node.args[at : at + chance.randrange(2)] = [other] * chance.randrange(3)
            case ast.Subscript():
                node.slice = other
            case ast.BinOp() | ast.Compare():
                node.left = other
            case ast.If() | ast.While() | ast.Assert():
                node.test = other
            case ast.For():
                node.iter = other
            case ast.FunctionDef():
                node.body.insert(chance.randrange(len(node.body)), node.body.pop())
            case _:
                node.value = other
    return ast.unparse(tree) + "\n"


def calling(names: list[str], chance: random.Random) -> str:
    """A model that calls each of these with odd arguments, in its constructor and in `forward`."""

    def calls() -> str:
        given = [", ".join(map(ast.unparse, chance.choices(_ODD_VALUES, k=chance.randrange(4)))) for _ in names]
        return "".join(f"        self.a{at} = {name}({given[at]})\n" for at, name in enumerate(names))

    imports = "".join(f"import {name.partition('.')[0]}\n" for name in names)
    head = f"{imports}import torch\nfrom {chance.choice(['torch', 'paddle'])} import nn\n"
    base = "nn.Module" if "from torch" in head else "nn.Layer"
    start = "    def __init__(self):\n        super().__init__()\n        x = torch.ones(2, 3)\n"
    return f"{head}class Net({base}):\n{start}{calls()}    def forward(self, x):\n{calls()}        return x\n"
