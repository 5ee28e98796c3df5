"""The module that a fix writes beside the script. It makes a copy of one model for FX, and changes no other."""

import ast
import json
import os
import re
from typing import NamedTuple

from modellint.findings import Edit, FileChange, Fix, Position, Stage
from modellint.interpreter import Class, Const, Instance, Value, Where
from modellint.interpreter.where import span, spanning
from modellint.libraries.transformers.switches import RETURN_RECORDS
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.layout import folded, line_length
from modellint.lint.queries import SAME, require
from modellint.models.events import Conversion
from modellint.models.layers import descendants, is_layer
from modellint.models.tensors import Tensor
from modellint.project.modules import Module
from modellint.syntax import Piece
from modellint.syntax.nodes import callee_name
from modellint.tools.fx.fixes.releases import version_check
from modellint.tools.fx.mode import Fx
from modellint.tools.fx.options import FxOptions
from modellint.tools.tracing.fixes import wrapping

TABLE = "OVERRIDES"
_MODULE = '''\
"""Lets FX trace a `{title}`. No installed package is changed.

modellint wrote this file, and `modellint check --fix --unsafe-fixes` adds to it.
You may edit it too.
"""

import copy
{metadata}
import torch
{check}

OVERRIDES = {{}}
{root}

def _derive(layer, *bases):
    """Give the layer a new class, under the old name: a library may look that up."""
    cls = type(layer)
    names = {{"__module__": cls.__module__, "__qualname__": cls.__qualname__}}
    layer.__class__ = type(cls.__name__, bases, names)


def {function}(model: torch.nn.Module) -> torch.nn.Module:
    """A copy for FX. It shares the model's weights, under the same checkpoint keys."""
    weights = {{id(one): one for one in (*model.parameters(), *model.buffers())}}
    model = copy.deepcopy(model, weights)
    for layer in model.modules():
        for original, override in OVERRIDES.items():
            if type(layer) is original:
                layer.__class__ = override
            elif isinstance(layer, original):  # A subclass keeps its own methods.
                _derive(layer, type(layer), override)
{narrowing}    return model
'''
_ROOT = '''

class _PlainSignature:
    """FX makes a Proxy of each argument of the root. Those left out keep defaults."""

    def forward({parameters}):
        {result} super().forward({arguments})
'''
_RECORD = """\
        if not isinstance({0}, torch.fx.Proxy) or not isinstance(output, dict):
            return output
        # Left alone, the graph would return a plain dict.
        return {0}.tracer.create_proxy("call_function", type(output), (), {{**output}})
"""
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z]{2}(?![a-z]))|(?<=\w)(?=[A-Z][a-z]{2})|(?<=\d)(?=[A-Z]{2})")


class Adapter(NamedTuple):
    """A module that is in use."""

    copying: Where
    """The statement that copies the model."""
    model: Instance
    """The copy."""
    table: Piece

    def editor(self) -> Editor:
        return Editor(common.at_piece(self.copying, self.table))


def adapter_of(conversion: Conversion) -> Adapter | None:
    for layer in descendants(conversion.model) if is_layer(conversion.model) else ():
        if (place := layer.notes.get("copied_at")) and (tables := place.piece.source.bindings.of(TABLE)):
            statements = [node for node in common.walk(place.piece.tree()) if isinstance(node, ast.Assign)]
            copying = next((node for node in statements if callee_name(node.value) == "deepcopy"), None)
            if copying and place.frame.namespace.module.project.is_editable(place.path):
                return Adapter(place.at(copying), layer, tables[0])
    return None


def from_file(fix: Fix, path: str, finding: Editor) -> Fix:
    """The fix was worked out in the file at `path`, and the finding may sit in another."""
    if path == finding.where.path:
        return fix
    return fix._replace(edits=(), elsewhere=(FileChange(path, fix.edits), *fix.elsewhere))


def install(conversion: Conversion, library: Module, finding: Editor, *, narrows: bool) -> Fix:
    """Write the module, and hand its copy to the tracer. With `narrows`, the copy takes only the inputs in sight."""
    call, script = conversion.where, conversion.where.frame.namespace.module
    require(conversion.real and script.project.is_editable(call.path))
    title = _title(conversion)
    words = _WORD_START.sub("_", title).lower().strip("_")
    function, stem = f"traceable_{words}", f"{words}_fx"
    inputs, root = _plain_signature(conversion) if narrows else ([], "")
    check = version_check(library)
    text = _MODULE.format(
        title=title,
        function=function,
        metadata="from importlib import metadata\n" * bool(check),
        check=check and f"\n{check}\n",
        root=root,
        narrowing="    _derive(model, _PlainSignature, type(model))\n" * narrows,
    )
    lines = (part for line in text.split("\n") for part in _fitted(line, line_length(script, "")))
    text = call.piece.source.newline.join(lines)
    path, is_new = _place(script, stem, function, root)

    editor = Editor(call)
    require(function not in call.frame.vars)
    editor.import_from(_import_name(call, os.path.basename(path).removesuffix(".py")), [function])
    _hand_over(editor, conversion, function)
    effect = f"; the graph takes only {', '.join(f'`{name}`' for name in inputs)}" * narrows
    verb, name = "write" if is_new else "use", os.path.basename(path)
    fix = editor.unsafe(f"{verb} `{name}`, which adapts a copy of the model, and trace that ({SAME}{effect})")
    created = [FileChange(path, (Edit(text, Position(1, 1), Position(1, 1)),), is_new=True)] * is_new
    return from_file(fix._replace(elsewhere=tuple(created), stage=Stage.FIRST), call.path, finding)


def _fitted(line: str, width: int) -> list[str]:
    return [line] if '"""' in line or "#" in line else folded(line, "", "", width, "    ")


def _title(conversion: Conversion) -> str:
    """The outermost layer that has a class in source: an `nn.Sequential` says nothing."""
    layers = descendants(conversion.model) if is_layer(conversion.model) else ()
    title = next((layer.class_name for layer in layers if isinstance(layer.cls, Class)), "")
    require(title.isidentifier())
    return title


def _plain_signature(conversion: Conversion) -> tuple[list[str], str]:
    """The required inputs or else the first, and those that the script passes. Its constants are written in."""
    entry = conversion.mode.entry if isinstance(conversion.mode, Fx) else None
    if entry is None or conversion.options.method != "forward":
        raise NoFix
    signature = entry.node.args
    positional = [one.arg for one in (*signature.posonlyargs, *signature.args)][1:]
    required = positional[: len(positional) - len(signature.defaults)]
    required += [one.arg for one, default in zip(signature.kwonlyargs, signature.kw_defaults) if default is None]
    concrete = conversion.options.concrete_args
    passed = {}
    for example in [*conversion.examples, *conversion.given(FxOptions).calls.get(conversion.model, ())][:1]:
        require(len(example.args) <= len(positional) and not example.rest)
        passed = dict(zip(positional, example.args)) | example.kwargs
    constants = {
        name: repr(value.value)
        for name, value in passed.items()
        if isinstance(value, Const) and type(value.value) is bool and name not in (*required, *concrete)
    }
    is_input = {name: not isinstance(value, Const) or value.value is not None for name, value in passed.items()}
    inputs = [*required, *(name for name in passed if is_input[name] and name not in constants)]
    inputs = inputs if required or any(isinstance(one, Tensor) for one in passed.values()) else positional[:1] + inputs
    require(all(isinstance(name, str) and name.isidentifier() for name in (*concrete, *inputs)))
    inputs = sorted(dict.fromkeys(inputs), key=[*positional, *inputs].index)
    require(inputs)
    defaults = {one.arg: default for one, default in common.defaults_of(entry.node).items()}  # type: ignore[arg-type]
    fixed = {name: defaults.get(name) for name in concrete if name not in inputs}
    require(all(isinstance(default, ast.Constant) for default in fixed.values()))
    leading = next((n for n, pair in enumerate(zip(inputs, positional)) if pair[0] != pair[1]), len(positional))
    keywords = {name: name for name in (*inputs[leading:], *fixed)} | constants
    optional = [f"{name}={common.text(entry.where, default)}" for name, default in fixed.items() if default]
    arguments = [*inputs[:leading], *(f"{name}={value}" for name, value in keywords.items())]
    has_record = "output" not in inputs and not RETURN_RECORDS.isdisjoint(described(conversion.model))
    code = _ROOT.format(
        parameters=", ".join(["self", *inputs, *optional]),
        result="output =" if has_record else "return",
        arguments=", ".join(arguments),
    )
    return inputs, code + _RECORD.format(inputs[0]) * has_record


def described(layer: Value) -> frozenset[str]:
    """The names of its ancestors that are not read as source."""
    return layer.cls.described if isinstance(layer, Instance) and isinstance(layer.cls, Class) else frozenset()


def _place(script: Module, stem: str, function: str, root: str) -> tuple[str, bool]:
    """A name that hides no module, or else the file that was written for another call with the same inputs."""
    project = script.project
    for name in (stem, *(f"{stem}_{number}" for number in range(2, 100))):
        path = os.path.join(os.path.dirname(script.path), f"{name}.py")
        if not project.exists(path) and not project.exists(path[:-3]) and not project.resolve(script, name):
            return path, True
        source = found.source if (found := project.module(path)) else None
        if source and function in source.bindings and TABLE in source.bindings:
            signatures = [_compact(piece.text) for piece in source.bindings.of("_PlainSignature")]
            if signatures == [_compact(root)] * bool(root):
                return path, False
    raise NoFix


def _import_name(call: Where, name: str) -> str:
    """A file that is run finds its neighbour by name, and one that is imported through its package."""
    package, imports = call.frame.namespace.module.name.rpartition(".")[0], call.piece.source.imports
    if any(one.level for one in imports) or os.path.basename(call.path) == "__init__.py":
        return f".{name}"
    is_imported = [call, *call.callers()][-1].path != call.path or not _runs_as_script(call)
    names_package = any(one.module.partition(".")[0] == package.partition(".")[0] for one in imports)
    return f"{package}.{name}" if package and (is_imported or names_package) else name


def _runs_as_script(call: Where) -> bool:
    return [call, *call.callers()][-1].frame.function is None


def _hand_over(editor: Editor, conversion: Conversion, function: str) -> None:
    model = wrapping.model_argument(conversion.where).node
    if conversion.tool != "Tracer.trace":
        common.surround(editor, model, model, f"{function}(", ")")
    elif isinstance(model, ast.Name):  # The graph is joined with its root in a later call.
        editor.insert_before(conversion.where.statement(), f"{model.id} = {function}({model.id})")
    else:
        raise NoFix


def add_statement(adapter: Adapter, editor: Editor, layer: Instance, code: str) -> bool:
    """Right after the copy is made, unless it is there. `code` continues an expression for the layer."""
    path = descendants(adapter.model).get(layer)
    if path is None or not (targets := common.targets_of(adapter.copying.node)):
        raise NoFix
    is_plain = all(part.isidentifier() for part in path.split("."))
    owner = "" if not path else f".{path}" if is_plain else f".get_submodule({json.dumps(path, ensure_ascii=False)})"
    statement = f"{common.text(adapter.copying, targets[0])}{owner}.{code}"
    written = {_compact(adapter.copying.piece.text_of(node)) for node in common.function_of(adapter.copying).body}
    if is_new := _compact(statement) not in written:
        editor.insert_after(adapter.copying, statement)
    return is_new


def _compact(code: str) -> str:
    """The same however a formatter has laid it out."""
    return re.sub(r"[\s,'\"]", "", code)


def override_of(adapter: Adapter, name: str) -> Piece | None:
    """The class that the table has for the one of this name."""
    table = _table(adapter)
    entries = zip(table.keys, table.values)
    found = next((value for key, value in entries if isinstance(key, ast.Name) and key.id == name), None)
    if found is None:
        return None
    pieces = adapter.table.source.bindings.of(found.id) if isinstance(found, ast.Name) else []
    require(len(pieces) == 1 and pieces[0].kind == "class")
    return pieces[0]


def register(adapter: Adapter, editor: Editor, original: str, override: str) -> None:
    table, entry = _table(adapter), f"{original}: {override}"
    if table.values:
        end = span(table.values[-1])[1]
        editor.replace(spanning(end, end), f",\n{entry}")
    else:
        editor.replace(table, f"{{\n    {entry},\n}}")


def _table(adapter: Adapter) -> ast.Dict:
    match adapter.table.tree():
        case [ast.Assign(value=ast.Dict() as table) | ast.AnnAssign(value=ast.Dict() as table)]:
            return table
    raise NoFix
