"""Compile whatever `torch.jit.script` is given."""

import ast
import re

from modellint.interpreter import Class, Function, Instance, Machine, Unfollowed
from modellint.models.events import Conversion
from modellint.models.layers import descendants, is_layer
from modellint.tools.torchscript.calls import Scripting
from modellint.tools.torchscript.compiler.modules import Compiler
from modellint.tools.torchscript.compiler.signatures import Signature, implicit_optional_words
from modellint.tools.torchscript.compiler.types import TENSOR
from modellint.tools.torchscript.facts import Rejected

_MAY_LOOK_UP = re.compile(r"[\])]\(|(?<![\w.])getattr\(|\w\[self\.\w+(\.\w+)?\]|\.get\(self\.|_(act\w*|fn)\(self\.")


def run(vm: Machine, conversion: Conversion) -> None:
    mode = vm.observer = Scripting()
    root, compiler = conversion.model, Compiler(vm)
    if isinstance(root, Function):
        compiler.compile(root, None, conversion.where)
    elif not is_layer(root):
        vm.record(Unfollowed(conversion.where, "what is scripted here"))
    elif conversion.real or conversion.settings.targets or conversion.settings.verdicts or _may_look_up(root):
        signature = compiler.compile_module(root, conversion.where)
        if signature is not None:
            _check_omitted(vm, conversion, root, signature)
            mode.methods = compiler.methods_of(root)


def _may_look_up(root: Instance) -> bool:
    """Whether any method besides a constructor has the look of a lookup, so that compiling is worth its time."""
    classes = {base for part in descendants(root) if isinstance(part.cls, Class) for base in part.cls.mro}
    for cls in classes:
        if isinstance(cls, Class):
            pieces = cls.piece.members if cls.piece else [cls.where.piece]
            if any(piece.name != "__init__" and _MAY_LOOK_UP.search(piece.text) for piece in pieces):
                return True
    return False


def _check_omitted(vm: Machine, conversion: Conversion, root: Instance, signature: Signature) -> None:
    """`mask=None` on the root compiles as a tensor, so `mask is None` is false even when it is left out."""
    for position, parameter in enumerate(signature.parameters):
        is_given = bool(conversion.examples) and all(e.get(position, parameter.name) for e in conversion.examples)
        if parameter.defaults_to_none and parameter.type == TENSOR and not is_given:
            function = parameter.where.frame.function
            test = (
                next((n for n in ast.walk(function.node) if _tests_none(n, parameter.name)), None) if function else None
            )
            if test is not None:
                causes = {"tested": parameter.where.at(test)}
                vm.record(
                    Rejected(parameter.where, "omitted-tensor", implicit_optional_words(parameter), causes, None, root)
                )


def _tests_none(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Compare(
            left=ast.Name(id=tested), ops=[ast.Is() | ast.IsNot()], comparators=[ast.Constant(value=None)]
        ):
            return tested == name
    return False
