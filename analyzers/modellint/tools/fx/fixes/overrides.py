"""Copies one method or function of an installed package into the adapter, where the ordinary fixes reach it."""

import ast
import textwrap

from modellint.findings import Fix
from modellint.interpreter import Class, Frame
from modellint.libraries.transformers.switches import LOOKED_UP_BY_NAME
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, require
from modellint.models.layers import is_layer
from modellint.syntax import Piece
from modellint.tools.fx.fixes import adapter as adapters
from modellint.tools.fx.fixes import leaves
from modellint.tools.fx.fixes.adapter import Adapter
from modellint.tools.fx.fixes.imports import Imports
from modellint.tools.fx.fixes.releases import checked_version, release, version_check

_NEEDS_ITS_HOME = (ast.Global, ast.Nonlocal)


def is_method(frame: Frame) -> bool:
    """Whether it runs a method that stands in the body of a layer's top-level class."""
    holder = frame.piece.parent
    return _is_whole_piece(frame) and holder is not None and holder.parent is None and is_layer(frame.receiver)


def is_function(frame: Frame) -> bool:
    return _is_whole_piece(frame) and frame.piece.parent is None


def _is_whole_piece(frame: Frame) -> bool:
    return frame.function is not None and frame.function.node in frame.piece.tree()


def is_portable(frame: Frame) -> bool:
    """Whether its code means the same in another file."""
    if not (is_method(frame) or is_function(frame)) or not release(frame.namespace.module):
        return False
    for node in common.walk(frame.piece.tree()):
        name = getattr(node, "attr", None) or getattr(node, "id", "")
        is_of_home = name in ("__class__", "__name__", "__file__", "globals") and isinstance(node, ast.Name)
        is_mangled = name.startswith("__") and not name.endswith("__")
        is_relative = isinstance(node, ast.ImportFrom) and node.level
        if isinstance(node, _NEEDS_ITS_HOME) or is_relative or is_of_home or is_mangled:
            return False
    return True


def override_method(adapter: Adapter, frame: Frame) -> Fix:
    editor, cls = adapter.editor(), frame.function.owner if frame.function else None
    if cls is None:
        raise NoFix
    imports = Imports(editor, frame.namespace.module)
    name = imports.name(cls.name)
    code = _copy(editor, frame, imports, f"{cls.name}.{frame.piece.name}", name)
    if existing := adapters.override_of(adapter, name):
        require(frame.piece.name not in existing.bindings)
        editor.add_method(existing, code)
    else:
        _add_class(adapter, editor, cls, name, code)
    imports.write()
    return editor.unsafe(f"override `{frame.name}` with a copy in `{_file(adapter)}`, to be fixed there ({SAME})")


def hide_layer(adapter: Adapter, cls: Class, hidden: int) -> Fix:
    """Nothing is copied: the override only tells FX not to look inside."""
    editor = adapter.editor()
    imports = Imports(editor, cls.where.frame.namespace.module)
    name = imports.name(cls.name)
    if existing := adapters.override_of(adapter, name):
        header = existing.tree()[0]
        require(isinstance(header, ast.ClassDef) and len(header.bases) == 1)
        place = common.at_piece(editor.where, existing).at(getattr(header, "bases")[0])  # noqa: B009
        editor.replace(place, f"{leaves.add_mixin(editor, existing)}, {place.text}")
    else:
        _add_class(adapter, editor, cls, name, "pass", leaves.add_mixin(editor, adapter.table))
    imports.write()
    return leaves.finish(cls, editor, hidden)


def _add_class(adapter: Adapter, editor: Editor, cls: Class, name: str, body: str, mixin: str = "") -> None:
    """`name` is what the adapter calls the class."""
    if not LOOKED_UP_BY_NAME.isdisjoint(cls.described):
        names = "".join(f"{part} = {name}.{part}\n" for part in ("__module__", "__qualname__"))
        body = f"# The library looks this class up by its name.\n{names}\n{body}"
    override, bases = editor.fresh(f"Traceable{name}"), ", ".join(filter(None, (mixin, name)))
    editor.add_top_level(f"class {override}({bases}):\n{textwrap.indent(body, '    ')}", adapter.table)
    adapters.register(adapter, editor, name, override)


def copy_function(adapter: Adapter, frame: Frame) -> Fix:
    """The copy takes the place of the import, so it serves the code of the adapter alone."""
    editor = adapter.editor()
    imports = Imports(editor, frame.namespace.module)
    name = imports.drop(frame.piece.name)
    code = _copy(editor, frame, imports, frame.piece.name, name)
    users = editor.source.index.users(name)
    require(users)
    editor.add_top_level(code, users[0])
    imports.write()
    return editor.unsafe(f"copy `{frame.name}` into `{_file(adapter)}`, to be fixed there ({SAME})")


def _file(adapter: Adapter) -> str:
    return f"{adapter.copying.frame.namespace.module.name.rpartition('.')[2]}.py"


def _copy(editor: Editor, frame: Frame, imports: Imports, title: str, name: str) -> str:
    """Under a comment that says where it is from. `name` is the adapter's for the function, or for a method's class."""
    from modellint.syntax.detaching import detached

    piece, module = frame.piece, frame.namespace.module
    if not (found := release(module)):
        raise NoFix
    if (checked := checked_version(editor.source, found[0])) is None:
        require(editor.name_for("importlib.metadata") == "metadata")
        editor.add_top_level(version_check(module), _first_statement(editor))
    require(checked in (None, found[1]))  # Copies from two releases do not belong together.
    plain = detached(piece.text, name if piece.parent else "", {})
    if plain is None:
        raise NoFix
    copy = ast.parse(plain).body[0]
    assert isinstance(copy, ast.FunctionDef)
    outside = {one.id for one in common.loads([*copy.decorator_list, copy.args])}
    require(piece.parent is None or outside.isdisjoint(piece.parent.bindings))
    used = outside | ({one.id for one in common.loads(copy.body)} - common.locals_of(copy))
    names = {own: imports.name(own) for own in sorted(used - {name})} | ({} if piece.parent else {piece.name: name})
    renamed = {own: new for own, new in names.items() if new != own}
    require(common.locals_of(copy).isdisjoint([*renamed, *renamed.values()]))
    code = detached(piece.text, name if piece.parent else "", renamed) if renamed else plain
    editor.keep_layout(piece.text)
    return f"# Adapted from {found[0]} {found[1]}, whose licence applies:\n# {module.name}.{title}\n{code}"


def _first_statement(editor: Editor) -> Piece:
    return next(piece for piece in editor.source.pieces[1:] if piece.kind != "import")
