"""Tells pickle and `deepcopy` which arguments to give a constructor that they call."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Class, Instance, Where
from modellint.lint import queries as common
from modellint.lint.editor import Editor, NoFix
from modellint.lint.queries import SAME, require
from modellint.syntax.nodes import dotted


def pass_arguments_again(where: Where, editor: Editor, owner: Instance) -> Fix:
    """`where` is `__new__`, or the `__init__` of an OrderedDict. The object must keep each required argument."""
    method, cls = where.node, where.piece.parent
    if not isinstance(method, ast.FunctionDef) or cls is None:
        raise NoFix
    require(isinstance(owner.cls, Class) and owner.cls.piece is cls)
    require(not method.args.vararg and None not in method.args.kw_defaults)
    defaults = common.defaults_of(method)
    required = [one.arg for one in (*method.args.posonlyargs, *method.args.args)[1:] if one not in defaults]
    constructors = [
        node for name in ("__new__", "__init__") for one in cls.bindings.get(name, ()) for node in one.tree()
    ]
    kept = {
        name: attribute for one in constructors for name, attribute in _kept(one).items() if attribute in owner.attrs
    }
    require(required and kept.keys() >= set(required))
    arguments = f"({', '.join(f'self.{kept[name]}' for name in required)}{',' * (len(required) == 1)})"
    if method.name == "__new__":
        editor.add_method(cls, f"def __getnewargs__(self):\n    return {arguments}")
        return editor.safe(f"give the arguments again in `__getnewargs__` ({SAME})")
    editor.add_method(
        cls, f"def __reduce__(self):\n    return type(self), {arguments}, vars(self), None, iter(self.items())"
    )
    return editor.unsafe(
        f"give the arguments again in `__reduce__` ({SAME}; a copy runs `__init__` before it is filled)"
    )


def _kept(function: ast.AST) -> dict[str, str]:
    """For each parameter that is always stored as it came, the attribute that holds it."""
    if not isinstance(function, ast.FunctionDef):
        return {}
    changed = {name.id for name in common.stores(function.body)}
    return {
        dotted(statement.value): target.attr
        for statement in function.body
        if isinstance(statement, ast.Assign) and dotted(statement.value) not in changed
        for target in statement.targets
        if isinstance(target, ast.Attribute) and isinstance(target.value, ast.Name)
    }
