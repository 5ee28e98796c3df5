"""Replace what a scripted module cannot hold."""

import ast

from modellint.findings import Fix
from modellint.interpreter import Class, Const, External, Function, Instance, Partial, Seq
from modellint.lint.activations import layer_for_partial
from modellint.lint.attributes import SAME, can_become_layer, fresh_attribute, own_class
from modellint.lint.editor import Editor, one_line
from modellint.lint.queries import parent
from modellint.lint.references import assignments, references
from modellint.tools.torchscript.facts import Rejected


def partial_to_layer(fact: Rejected, partial: Partial, editor: Editor) -> Fix | None:
    made = partial.where.node
    if getattr(fact.where.node, "value", None) is not made or not isinstance(partial.function, External):
        return None
    if not can_become_layer(fact.where, fact.words["name"]):
        return None
    code = layer_for_partial(made, partial.function.name, editor)
    editor.replace(made, code)
    return editor.safe(f"use `{code}` {SAME}")


def hoist_lambda(fact: Rejected, function: Function, editor: Editor) -> Fix | None:
    node, where = function.node, function.where
    if (
        not isinstance(node, ast.Lambda)
        or function.captures()
        or node.args.defaults
        or node.args.vararg
        or node.args.kwarg
    ):
        return None
    parameters = ", ".join(parameter.arg for parameter in node.args.args)
    body = one_line(editor.text(node.body, where.piece))
    match where.piece.tree():
        case [ast.Assign(targets=[ast.Name(id=name)], value=value) as statement] if (
            value is node and not where.piece.parent
        ):
            editor.replace(where.at(statement), f"def {name}({parameters}):\n    return {body}")
        case _:
            name = editor.fresh(f"_{fact.words['name'].strip('_')}")
            editor.add_top_level(f"def {name}({parameters}):\n    return {body}", where.piece)
            editor.replace(where, name)
    return editor.safe(f"make it the function `{name}` {SAME}")


def register_layers(fact: Rejected, editor: Editor) -> Fix | None:
    match fact.where.node:
        case ast.Assign(value=ast.List() | ast.ListComp() | ast.Dict() | ast.DictComp() as value):
            kind = "ModuleList" if isinstance(fact.subject, Seq) else "ModuleDict"
            is_empty = not any(ast.iter_child_nodes(value)) or (isinstance(value, ast.List) and not value.elts)
            editor.replace(
                value, f"{editor.name_for(f'torch.nn.{kind}')}({'' if is_empty else one_line(editor.text(value))})"
            )
            return editor.unsafe(
                f"use `nn.{kind}` (the layers join the checkpoint and `parameters()`, and follow `eval()`)"
            )
    return None


def copy_fields(fact: Rejected, config: Instance, editor: Editor) -> Fix | None:
    """`self.args.heat` becomes `self.heat`, in every method but the constructor."""
    cls, name = own_class(fact.where), fact.words["name"]
    reads = [use for use in references(fact.where, f"self.{name}", [cls]) if use.piece.name != "__init__"]
    if not reads or fact.owner is None or fact.where.piece.name != "__init__":
        return None
    if isinstance(config.cls, Class) and "__dataclass_fields__" not in config.cls.attrs:
        return None  # TorchScript may compile its class, and then trips over the object even if nothing reads it.
    copies: dict[str, str] = {}
    for use in reads:
        read = parent(use)
        if not isinstance(read, ast.Attribute) or not isinstance(config.attrs.get(read.attr), Const):
            return None
        if assignments(use, f"self.{name}.{read.attr}", [cls]):
            return None
        if read.attr not in copies:
            copies[read.attr] = fresh_attribute(editor, fact.owner, read.attr)
        editor.replace(use.at(read), f"self.{copies[read.attr]}")
    for field, copy in copies.items():
        editor.add_attribute(cls, copy, f"self.{name}.{field}")
    return editor.unsafe(
        f"copy the fields in `__init__` (same outputs and keys; later changes to `self.{name}` are not seen)"
    )
