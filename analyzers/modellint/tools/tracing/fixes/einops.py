"""Hides einops from FX, which then records each of its calls whole."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Where
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, require
from modellint.syntax.nodes import callee_name

_LAYERS = {"Rearrange": ("rearrange", "self.pattern"), "Reduce": ("reduce", "self.pattern, self.reduction")}


def wrap_function(where: Where, editor: Editor) -> Fix:
    name = callee_name(where.node)
    require(isinstance(where.node, ast.Call) and isinstance(where.node.func, ast.Name) and name not in where.frame.vars)
    require(name in editor.source.bindings and not any(name in scope for scope in where.frame.closure))
    return editor.safe(f"add `{common.wrap_name(where, editor, name)}` ({SAME})")


def traceable_layer(where: Where, editor: Editor, kind: str) -> Fix:
    """`where` is the call that makes the layer. It becomes a subclass whose `forward` calls the function."""
    call = where.node
    if kind not in _LAYERS or not isinstance(call, ast.Call) or callee_name(call) != kind:
        raise NoFix
    (function, settings), name, bindings = _LAYERS[kind], f"Traceable{kind}", editor.source.bindings
    if name in bindings:
        require(bindings[name][-1].uses("self.axes_lengths") and bindings[name][-1].uses("self.pattern"))
    else:
        pieces = editor.source.pieces[: editor.source.pieces.index(common.top_level(where.piece)) + 1]
        base = common.text(where, call.func)
        imports = [piece for piece in bindings.get(base.partition(".")[0], ()) if piece in pieces]
        require(imports and imports[-1].kind == "import")
        local = editor.imports().get(f"einops.{function}")
        if local is None:
            local = f"einops_{function}" if function in bindings else function
            require(local not in bindings)
            statement = f"from einops import {function}" + (f" as {local}" if local != function else "")
            editor.insert_before(common.at_piece(where, imports[-1]), statement)
        if local not in map(common.wrapped_name, editor.source.index.callers("wrap")):
            common.wrap_name(where, editor, local)
        last_import = max(index for index, piece in enumerate(pieces) if piece.kind == "import")
        editor.add_top_level(
            f'class {name}({base}):\n    """A `{kind}` that FX records as one call."""\n\n'
            f"    def forward(self, x):\n        return {local}(x, {settings}, **self.axes_lengths)",
            before=next(
                piece for piece in pieces[last_import:] if piece.kind in ("def", "class") or piece is pieces[-1]
            ),
        )
    editor.replace(call.func, name)
    return editor.unsafe(f"use a subclass that calls `{function}` behind `torch.fx.wrap` ({SAME}; it does not script)")
