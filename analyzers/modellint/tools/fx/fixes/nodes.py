"""Makes one node of the graph out of a call of an installed function."""

import ast

from modellint.findings import Fix
from modellint.interpreter import NONE, Call, Const, Dict, Frame, Function, Instance, Plain, Seq, Value, Where, options
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, require
from modellint.models.events import Conversion
from modellint.models.layers import is_layer
from modellint.models.tensors import Tensor
from modellint.syntax.nodes import dotted
from modellint.tools.fx.fixes.adapter import TABLE
from modellint.tools.fx.fixes.imports import Imports
from modellint.tools.fx.mode import Fx
from modellint.tools.fx.wrapping import may_return_none

_STORED = '''\
def {name}(value, tensor):
    """A node cannot hold an object such as a config, but it can read one."""
    if not isinstance(tensor, PROXY):
        return value
    name = f"_object{len(tensor.tracer.graph.nodes)}"
    setattr(tensor.tracer.root, name, value)
    return tensor.tracer.create_proxy("get_attr", name, (), {})'''


def may_be_node(frame: Frame, conversion: Conversion) -> bool:
    """It must hide no layer from a quantizer, and take only what a node can hold or what was there before tracing."""
    function, mode = frame.function, conversion.mode
    if function is None or function.is_lambda or function.is_local or not isinstance(mode, Fx):
        return False
    if any(site.frame is frame for _, call in mode.layers_called for site in (call, *call.callers())):
        return False
    if function.owner is not None and "staticmethod" not in frame.piece.decorators:
        return False
    values, leading = _arguments(frame), _leading(frame)
    return conversion.model not in values.values() and all(
        _fits_a_node(value) or (name in leading and _is_lasting(value, conversion)) for name, value in values.items()
    )


def _arguments(frame: Frame) -> dict[str, Value]:
    parameters = ast.walk(frame.function.node.args) if frame.function else ()
    return {one.arg: frame.vars[one.arg] for one in parameters if isinstance(one, ast.arg) and one.arg in frame.vars}


def _leading(frame: Frame) -> list[str]:
    """The required parameters, up to the last one that a call with an object needs: that, and a traced tensor."""
    if frame.function is None:
        return []
    signature, values = frame.function.node.args, _arguments(frame)
    names = [one.arg for one in signature.args[: len(signature.args) - len(signature.defaults)]]
    objects = [index for index, name in enumerate(names) if not _fits_a_node(values.get(name, NONE))]
    tensors = [index for index, name in enumerate(names) if _is_proxy(values.get(name))]
    return names[: max(*objects, tensors[0]) + 1] if objects and tensors and not signature.posonlyargs else []


def _is_proxy(value: Value | None) -> bool:
    return isinstance(value, Tensor) and value.traced


def _fits_a_node(value: Value) -> bool:
    return all(
        all(map(_fits_a_node, one.content.values if isinstance(one, Seq) else one.table.values()))
        if isinstance(one, (Seq, Dict))
        else isinstance(one, (Tensor, Const, Plain)) or is_layer(one)
        for one, _ in options(value)
    )


def _is_lasting(value: Value, conversion: Conversion) -> bool:
    """One that `forward` makes would be shared by all calls of the graph."""
    if not isinstance(value, Instance):
        return False
    return all(site.frame.receiver is not conversion.model for site in (value.where, *value.where.callers()))


def as_node(editor: Editor, callee: Frame) -> Fix:
    """The editor is at the call."""
    where, function = editor.where, callee.function
    if not isinstance(where.node, ast.Call) or not isinstance(function, Function):
        raise NoFix
    called = dotted(where.node.func)
    # Perhaps taken from a table, by a setting. Any other choice stays as it is.
    is_variable = called in common.locals_of(common.function_of(where))
    if is_variable or function.owner is not None:
        require(function.owner is None or function.qualname.count(".") == 1)
        first, dot, rest = function.qualname.partition(".")
        original = _imported(editor, callee, first) + dot + rest
    else:
        original = called
        require(_is_global(where, editor, called))
    name = _define(editor, callee, original)
    if is_variable:
        editor.insert_before(where.statement(), f"if {called} is {original}:\n    {called} = {name}")
    else:
        editor.replace(where.node.func, name)
    return _finish(editor, original)


def layer_as_node(where: Where, editor: Editor, function: Function, call: Call) -> Fix:
    """For a function that is a layer when it runs. `where` is its call."""
    if not isinstance(where.node, ast.Call):
        raise NoFix
    called, values = dotted(where.node.func), call.values()
    require(_is_global(where, editor, called))
    require(any(map(_is_proxy, values)) and all(_fits_a_node(one) and not is_layer(one) for one in values))
    editor.replace(where.node.func, _untraced(editor, function, called))
    return _finish(editor, called)


def _is_global(where: Where, editor: Editor, called: str) -> bool:
    """Whether a helper at the top level of the file means the same by this dotted name."""
    first = called.partition(".")[0]
    return bool(first) and first in editor.source.bindings and first not in common.locals_of(common.function_of(where))


def _finish(editor: Editor, original: str) -> Fix:
    effect = "TorchScript cannot compile the call"
    return editor.unsafe(f"let FX record `{original}` as one call, which it does not quantize ({SAME}; {effect})")


def _imported(editor: Editor, callee: Frame, name: str) -> str:
    if TABLE not in editor.source.bindings:  # The user's own imports stay as they are.
        editor.import_from(callee.namespace.module.name, [name])
        return name
    imports = Imports(editor, callee.namespace.module)
    name = imports.name(name)
    imports.write()
    return name


def _short(original: str) -> str:
    return original.rpartition(".")[2].strip("_")


def _untraced(editor: Editor, function: Function | None, original: str) -> str:
    is_optional = function is not None and may_return_none(function)
    result = f' -> "{editor.name_for("torch.Tensor")} | None"' if is_optional else ""
    body = f"(*args, **kwargs){result}:\n    return {original}(*args, **kwargs)"
    return editor.add_function(f"_untraced_{_short(original)}", body, editor.name_for("torch.fx.wrap"))


def _define(editor: Editor, callee: Frame, original: str) -> str:
    name, leading, values = _untraced(editor, callee.function, original), _leading(callee), _arguments(callee)
    if not leading:
        return name
    stored = editor.add_shared("_stored", _STORED.replace("PROXY", editor.name_for("torch.fx.Proxy")))
    tensor = next(one for one in leading if _is_proxy(values.get(one)))
    steps = "".join(f"    {one} = {stored}({one}, {tensor})\n" for one in leading if not _fits_a_node(values[one]))
    parameters = ", ".join([*leading, "*args", "**kwargs"])
    return editor.add_function(f"_{_short(original)}", f"({parameters}):\n{steps}    return {name}({parameters})", "")
