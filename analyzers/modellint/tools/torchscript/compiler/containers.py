"""Lists, tuples and dicts, and the module containers, which exist only while compiling."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from modellint.interpreter import UNKNOWN, Const, External, Instance, OneOf, Value, constant, options
from modellint.models.stock_layers import stock_name
from modellint.tools.torchscript.compiler.annotations import is_final
from modellint.tools.torchscript.compiler.heap import container_kind, entries, is_module
from modellint.tools.torchscript.compiler.indexing import item_of
from modellint.tools.torchscript.compiler.operators import operate
from modellint.tools.torchscript.compiler.signatures import Argument
from modellint.tools.torchscript.compiler.terms import Term, Unrolled, type_of
from modellint.tools.torchscript.compiler.types import (
    ANY,
    BOOL,
    INT,
    NUMBER,
    RANGE,
    STR,
    TENSOR,
    Type,
    accepts,
    element,
    list_of,
    unify,
)
from modellint.tools.tracing.lookups import is_function, is_table

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body

LEGACY_TYPE = re.compile(r"torch\.(Float|Double|Half|Long|Int|Short|Byte|Char|Bool)Tensor")
Arguments = list[Argument] | None
"""None where a `*` or `**` hides their places."""


def arguments_of(body: Body, node: ast.Call) -> Arguments:
    positional = spread(body, node.args, hinted=True)
    keywords = [
        Argument(k.arg, body.value(k.value, hinted=not isinstance(k.value, ast.Call)), k.value) for k in node.keywords
    ]
    if positional is None or any(keyword.keyword is None for keyword in keywords):
        return None
    for term, part in positional:
        if isinstance(term, External) and LEGACY_TYPE.fullmatch(term.name):
            body.reject("legacy-type", part, name=term.name)
    return [*(Argument(None, term, part) for term, part in positional), *keywords]


def display(body: Body, node: ast.Tuple | ast.List | ast.Dict, hinted: bool) -> Type:
    if isinstance(node, ast.Dict):
        keys = [type_of(body.evaluate(key)) for key in node.keys if key is not None]
        values = _items(body, node, node.values, hinted)
        if not node.keys:
            return body.excused(ANY) if hinted else Type("dict", (STR, TENSOR))
        return Type("dict", (ANY if keys and keys[0].items else _common(keys), _common(values or [])))
    items = _items(body, node, node.elts, hinted)
    if isinstance(node, ast.Tuple):
        return ANY if items is None else Type("tuple", tuple(items))
    if items == [] and hinted:
        return body.excused(list_of(ANY))
    return list_of(_common(items) if items else ANY if items is None else TENSOR)


def _items(body: Body, node: ast.expr, parts: list[ast.expr], hinted: bool) -> list[Type] | None:
    terms = spread(body, parts, hinted)
    if terms is None:
        return None
    if any(is_function(term) for term, _ in terms):
        body.reject("functions-in-display", node)
        return None
    if terms and all(is_module(term) for term, _ in terms):
        body.reject("modules-in-display", node)
        return None
    return [type_of(term) for term, _ in terms]


def spread(body: Body, parts: list[ast.expr], hinted: bool) -> list[tuple[Term, ast.expr]] | None:
    """The items of a display or a call with `*` expanded, or None when their number is not known."""
    terms: list[tuple[Term, ast.expr]] = []
    exact = True
    for part in parts:
        if not isinstance(part, ast.Starred):
            terms.append((body.value(part, hinted=hinted and not isinstance(part, ast.Call)), part))
            continue
        found = type_of(body.evaluate(part.value))
        if found.kind in ("list", "range"):
            body.reject("star-of-list", part, kind=found.kind)
        terms += [(item, part) for item in found.items]
        exact = exact and found.kind == "tuple"
    return terms if exact else None


def _common(types: list[Type]) -> Type:
    common = types[0] if types else ANY
    for other in types[1:]:
        common = unify(common, other) or ANY
    return common


def subscript(body: Body, node: ast.Subscript) -> Term:
    if isinstance(node.value, ast.Dict) and any(is_function(body.peek(value)) for value in node.value.values):
        body.reject("table-lookup", node)
        return ANY
    if reject_table_lookup(body, node, node.value):
        return ANY
    container = body.value(node.value)
    if isinstance(container, Instance) and container_kind(body.vm, container):
        return _entry(body, node, container, body.evaluate(node.slice))
    found = type_of(container)
    if found.kind in ("optional", "None"):
        body.reject("maybe-none" if found.kind == "optional" else "none-used", node.value, body.stored_at(node.value))
        found = ANY
    return item_of(body, node, found)


def reject_table_lookup(body: Body, node: ast.expr, table_node: ast.expr) -> bool:
    """A Python dict of functions or layers has no TorchScript type, whatever the key."""
    table = body.peek(table_node)
    if is_table(table):
        body.reject("table-lookup", node, body.stored_at(table_node), table)
    return is_table(table)


def _entry(body: Body, node: ast.Subscript, container: Instance, key: Term) -> Term:
    items = entries(container)
    is_dict = container_kind(body.vm, container) == "dict"
    if isinstance(node.slice, ast.Slice):
        if container.is_a(body.vm, "torch.nn.ParameterList"):
            return ANY
        body.reject("modules-sliced", node, None, container)
    elif isinstance(key, Const):
        values = list(items.table.values())
        if is_dict and constant(container.attrs.get(key.value, UNKNOWN), True) is None:
            body.reject("entry-none", node, name=key.value)
        elif is_dict:
            return body.term_of(items.table.get(key.value, UNKNOWN))
        if items.exact and isinstance(key.value, int) and -len(values) <= key.value < len(values):
            return body.term_of(values[key.value])
    elif not body.is_annotated(node) and not _may_be_constant(body, node.slice):
        is_setting = is_dict and isinstance(node.slice, ast.Attribute) and body.module_at(node.slice.value) is not None
        reason = "entry-by-setting" if is_setting else "key-not-literal" if is_dict else "index-not-literal"
        body.reject(reason, node, None, container)
    return ANY


def _may_be_constant(body: Body, key: ast.expr) -> bool:
    owner = body.module_at(key.value) if isinstance(key, ast.Attribute) else None
    return owner is not None and isinstance(key, ast.Attribute) and is_final(body.vm, owner, key.attr)


def check_item_store(body: Body, target: ast.Subscript, given: Type) -> None:
    container = type_of(body.evaluate(target.value))
    if container in (TENSOR, ANY) or isinstance(target.slice, ast.Slice):
        if item_of(body, target, container).kind == "list" or (
            not accepts(NUMBER, given) and given not in (TENSOR, BOOL)
        ):
            body.doubt(target)
        return
    key = type_of(body.evaluate(target.slice))
    is_misfit = container == Type("dict", (STR, TENSOR)) and not (accepts(STR, key) and accepts(TENSOR, given))
    if not (is_misfit and reject_item(body, target, target.value, Type("dict", (key, given)))):
        operate(body, target, "setitem", [(container, target.value), (key, target.slice), (given, target)])


def reject_item(body: Body, node: ast.expr, container: ast.expr, needed: Type) -> bool:
    """Something other than a tensor goes into a variable. Returns whether that began as `[]` or `{}`."""
    site = body.scope.sites.get(container.id) if isinstance(container, ast.Name) else None
    match site and site.node:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.List(elts=[]) | ast.Dict(keys=[])) if site:
            body.reject(
                "untyped-container", site, {"used": body.vm.where(node)}, None, name=name, annotation=str(needed)
            )
            body.scope.blur_everywhere(name)
            return True
    return False


def loop_items(body: Body, iterable: Term, node: ast.expr) -> Term:
    """`Unrolled`, or the type of each item of a real loop, or UNKNOWN when it may be either."""
    if isinstance(iterable, Unrolled):
        return iterable
    if isinstance(iterable, Value) and all(container_kind(body.vm, one) for one, _ in options(iterable)):
        found = [entries(one) for one, _ in options(iterable) if isinstance(one, Instance)]
        is_dict = container_kind(body.vm, options(iterable)[0][0]) == "dict"
        items = [STR if is_dict else body.term_of(value) for part in found for value in part.table.values()]
        return unrolled(body, items, not isinstance(iterable, OneOf) and found[0].exact)
    kind = type_of(iterable)
    if kind.kind == "tuple":
        return Unrolled(kind.items)
    if kind.kind in ("optional", "None"):
        body.reject("maybe-none" if kind.kind == "optional" else "none-used", node, body.stored_at(node))
    elif kind.kind in ("list", "dict") or kind in (TENSOR, STR, RANGE):
        return element(kind)
    elif isinstance(iterable, Instance) and stock_name(iterable) and isinstance(iterable.cls, External):
        body.reject("no-member", node, name="__iter__", given=f"nn.{iterable.class_name}")
    elif kind.kind.startswith("bare"):
        body.reject("no-member", node, name="__iter__", given=str(kind))
    elif iterable != ANY:
        body.doubt(node)
    return UNKNOWN


def unrolled(body: Body, items: Iterable[Term], exact: bool) -> Unrolled:
    """Where settings leave the length open, so are the types after a loop."""
    body.excused(INT if exact else ANY)
    return Unrolled(tuple(items), exact)


def zipped(body: Body, node: ast.Call, terms: list[Term], *, counted: bool) -> Term:
    """The result of `zip`, or of `enumerate` when `counted`."""
    parts = [loop_items(body, term, node) for term in terms]
    fixed = [part for part in parts if isinstance(part, Unrolled)]
    typed = [part for part in parts if isinstance(part, Type)]
    first = (INT,) if counted else ()
    if len(typed) == len(parts):
        return list_of(Type("tuple", (*first, *typed)))
    if fixed and typed:
        body.reject("zip-of-modules-and-list", node)
    if len(fixed) < len(parts):
        return ANY
    if not all(part.exact for part in fixed) and len(fixed) > 1:
        return ANY
    rows = zip(*(part.items for part in fixed))
    return Unrolled(tuple(Unrolled((*first, *row)) for row in rows), fixed[0].exact)
