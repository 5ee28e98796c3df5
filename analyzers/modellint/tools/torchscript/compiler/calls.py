"""Compile calls: of source functions, of modules, of torch's functions and of Python's builtins."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from modellint.interpreter import (
    Bound,
    Class,
    Const,
    Descriptor,
    External,
    Function,
    Instance,
    OneOf,
    Partial,
    Value,
    source_method,
)
from modellint.interpreter.objects import Opaque
from modellint.libraries.torch import names
from modellint.models.layers import is_layer_class
from modellint.models.stock_layers import stock_name
from modellint.tools.torchscript.compiler.attributes import attribute_of
from modellint.tools.torchscript.compiler.containers import reject_item, reject_table_lookup, spread, zipped
from modellint.tools.torchscript.compiler.heap import container_kind, entries, is_module, layer_name
from modellint.tools.torchscript.compiler.operators import call_operator
from modellint.tools.torchscript.compiler.overloads import has_overloads
from modellint.tools.torchscript.compiler.signatures import Argument, annotated, check_call, paired
from modellint.tools.torchscript.compiler.terms import Method, Term, Unrolled, type_of
from modellint.tools.torchscript.compiler.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    TENSOR,
    Type,
    accepts,
    element,
    list_of,
)
from modellint.tools.tracing.script_functions import ScriptFunction

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body

Arguments = list[Argument] | None
"""None where a `*` or `**` hides their places."""

_BUILTIN_RESULTS = {"len": INT, "int": INT, "float": FLOAT, "bool": BOOL, "str": STR, "range": list_of(INT)}
_CASTS = frozenset({"byte", "char", "double", "float", "half", "int", "long", "short", "type", "type_as"})
_CREATORS = frozenset(
    f"torch.{name}" for name in ("arange", "empty", "full", "ones", "rand", "randn", "tensor", "zeros")
)
_LEGACY_TYPE = re.compile(r"torch\.(Float|Double|Half|Long|Int|Short|Byte|Char|Bool)Tensor")
_CONTAINER_METHODS = frozenset({"append", "extend", "get", "items", "keys", "lower", "pop", "startswith", "update"})
_MODELLED = ("torch", names.FUNCTIONAL, "torch.jit", "torch._jit_internal", "math", "warnings", "collections", "typing")
"""A function from here that has no overloads in the table is taken to accept its arguments."""
_JOINERS = ("torch.cat", "torch.concat", "torch.stack")
_NOT_ONE_TENSOR = ("RNN", "LSTM", "GRU", "Attention", "MaxPool", "SoftmaxWithLoss", "Module", "Parallel")


def compile_call(body: Body, node: ast.Call, hinted: bool) -> Term:
    if _is_lookup(body, node):
        _arguments(body, node)
        return ANY
    if isinstance(node.func, ast.Attribute) and _is_logger(body.peek(node.func.value)):
        return _external(body, node, f"logging.{node.func.attr}", hinted)
    if (written := _written_name(body, node.func)).startswith(names.PYTHON_ONLY):
        return _external(body, node, written, hinted)
    callee = body.evaluate(node.func)
    if isinstance(callee, External):
        return _external(body, node, callee.name, hinted)
    arguments = _arguments(body, node)
    if isinstance(callee, Method):
        return _method(body, node, callee, arguments, hinted)
    return call_term(body, node, callee, arguments)


def _written_name(body: Body, node: ast.expr) -> str:
    """A dotted name with its first part resolved, even where a later part is a value, as in `os.environ.get`."""
    if isinstance(node, ast.Attribute):
        return (owner := _written_name(body, node.value)) and f"{owner}.{node.attr}"
    return body.external_name(node) if isinstance(node, ast.Name) else ""


def _is_logger(value: Value) -> bool:
    made = value.cls if isinstance(value, Instance) else value
    return isinstance(made, (Opaque, External)) and made.name.startswith("logging.")


def _is_lookup(body: Body, node: ast.Call) -> bool:
    """`TABLE.get(name)`, and `lookup(name)(x)`: no compiled function can return a function."""
    match node.func:
        case ast.Attribute(value=table, attr="get"):
            return reject_table_lookup(body, node, table)
        case ast.Call(func=helper) as lookup if isinstance(function := body.peek(helper), (Function, Bound)):
            body.reject("helper-lookup", lookup, None, function)
            return True
    return False


def _arguments(body: Body, node: ast.Call) -> Arguments:
    positional = spread(body, node.args, hinted=True)
    keywords = [
        Argument(k.arg, body.evaluate(k.value, hinted=not isinstance(k.value, ast.Call)), k.value)
        for k in node.keywords
    ]
    if positional is None or any(keyword.keyword is None for keyword in keywords):
        return None
    for term, part in positional:
        if isinstance(term, External) and _LEGACY_TYPE.fullmatch(term.name):
            body.reject("legacy-type", part, name=term.name)
    return [*(Argument(None, term, part) for term, part in positional), *keywords]


def call_term(body: Body, node: ast.Call, callee: Term, arguments: Arguments) -> Type:
    vm = body.vm
    if isinstance(callee, OneOf):
        results = set()
        for option, conditions in callee.feasible(vm):
            with body.under(conditions):
                results.add(call_term(body, node, option, arguments))
        return results.pop() if len(results) == 1 else ANY
    if isinstance(callee, Instance) and is_module(callee):
        return _module(body, node, callee, arguments)
    if isinstance(callee, ScriptFunction):
        callee = callee.function
    if isinstance(callee, Function):
        return _source(body, node, callee, None, arguments)
    if isinstance(callee, Bound) and isinstance(callee.function, Function) and isinstance(callee.receiver, Instance):
        return _source(body, node, callee.function, callee.receiver, arguments)
    if isinstance(callee, Class):
        if is_layer_class(callee):
            body.reject("module-built", node, None, callee, name=callee.name)
        elif "__dataclass_fields__" in callee.attrs:
            body.reject("python-call", node, name=callee.name)
        elif not any(base.startswith(("typing.NamedTuple", "collections.")) for base in callee.described):
            body.unfollowed(node.func, "the compilation of the class")
    elif isinstance(callee, Partial):
        body.reject("global-partial", node.func)
    elif callee == NONE:
        body.reject("none-used", node.func, body.stored_at(node.func))
    elif callee == TENSOR:
        body.reject("tensor-as-container", node, name=body.vm.where(node.func).text, use="cannot be called")
    elif not isinstance(callee, External):
        body.unfollowed(node.func, "the call of")
    return ANY


def _source(body: Body, node: ast.Call, function: Function, receiver: Instance | None, arguments: Arguments) -> Type:
    if receiver is None and any(is_module(argument.term) for argument in arguments or ()):
        module = next(argument for argument in arguments or () if is_module(argument.term))
        if not body.compiler.is_left_out(function):
            body.reject("module-as-argument", module.node)
        return ANY
    signature = body.compiler.compile(function, receiver, body.vm.where(node))
    if signature is None:
        return ANY
    for parameter, argument in paired(signature, arguments or []):
        if parameter.type == TENSOR and argument is not None and is_module(argument.term):
            body.reject("module-as-argument", argument.node)
    check_call(body, signature, arguments, node)
    return signature.result


def _module(body: Body, node: ast.Call, module: Instance, arguments: Arguments) -> Type:
    forward = body.compiler.forward_of(module)
    if isinstance(forward, Function):
        return _source(body, node, forward, module, arguments)
    name = layer_name(module) if forward is None else ""
    if name == "Module" and source_method(body.vm, module, "__call__"):
        body.reject("no-forward", node, name=module.class_name)
    if not name:
        return ANY
    if name in ("Sequential", "Identity") and arguments is not None and len(arguments) > 1:
        body.reject("too-many-arguments", node, name=name)
        return ANY
    if any(part in name for part in _NOT_ONE_TENSOR):
        return TENSOR if "MaxPool" in name and not module.attrs.get("return_indices") else ANY
    if arguments and not arguments[0].keyword:
        _need_tensor(body, arguments[0], f"nn.{name}")
    if name != "Sequential":
        return TENSOR
    known, key = body.compiler.sequences, (module, node)
    if key not in known:
        layers, result, known[key] = entries(module), TENSOR, ANY
        for layer in layers.table.values():
            result = call_term(body, node, body.term_of(layer), [Argument(None, result if layers.exact else ANY, node)])
        known[key] = result if layers.exact else ANY
    return known[key]


def _need_tensor(body: Body, argument: Argument, callee: str) -> None:
    given = type_of(argument.term)
    if given.kind == "optional":
        body.reject("maybe-none", argument.node)
    elif not accepts(TENSOR, given):
        body.reject("layer-input", argument.node, name=callee, given=str(given))


def _method(body: Body, node: ast.Call, method: Method, arguments: Arguments, hinted: bool) -> Term:
    receiver, name = method
    if isinstance(receiver, Class):
        return _through_class(body, node, receiver, name, arguments)
    if isinstance(receiver, Instance):
        if name == "forward":
            return _module(body, node, receiver, arguments)
        if name in ("items", "values", "keys") and container_kind(body.vm, receiver) == "dict":
            held = entries(receiver)
            values = [body.term_of(value) for value in held.table.values()]
            items = [STR if name == "keys" else one if name == "values" else Unrolled((STR, one)) for one in values]
            return Unrolled(tuple(items), held.exact)
        if name == "flatten_parameters" and stock_name(receiver):
            body.reject("python-call", node, name=name)
        return TENSOR if name == "_conv_forward" else ANY
    found = type_of(receiver)
    if name in ("numpy", "tolist") and not arguments and found in (TENSOR, ANY) and not isinstance(receiver, Value):
        if found == TENSOR and not (name == "tolist" and hinted):
            body.reject("tolist" if name == "tolist" else "tensor-method", node, name=name)
        return list_of(ANY) if name == "tolist" else ANY
    if found == TENSOR:
        return _tensor_method(body, node, name, arguments)
    if found.kind == "list" and name == "numel":
        body.reject("size-method", node, name=name)
    elif found == list_of(TENSOR) and name == "append" and arguments and isinstance(node.func, ast.Attribute):
        given = type_of(arguments[0].term)
        if not accepts(TENSOR, given):
            reject_item(body, node, node.func.value, list_of(given))
    return element(found) if found.kind == "list" and name == "pop" else STR if name == "format" else ANY


def _tensor_method(body: Body, node: ast.Call, name: str, arguments: Arguments) -> Type:
    if names.is_rejected(f"torch.Tensor.{name}"):
        body.reject("tensor-method", node, name=name)
        return TENSOR if name in ("bool", "new", "new_tensor") else ANY
    if name in _CASTS or not isinstance(node.func, ast.Attribute):
        return TENSOR if name in _CASTS else ANY
    if name in _CONTAINER_METHODS:
        body.reject("tensor-as-container", node, name=body.vm.where(node.func.value).text, use=f"has no `{name}`")
        return ANY
    if not has_overloads(f"torch.Tensor.{name}"):
        body.unfollowed(node.func, "the call of")
    receiver = Argument(None, TENSOR, node.func.value)
    return call_operator(body, node, f"torch.Tensor.{name}", None if arguments is None else [receiver, *arguments])


def _through_class(body: Body, node: ast.Call, cls: Class, name: str, arguments: Arguments) -> Type:
    member = cls.lookup(body.vm, name)
    if name == "apply" and "torch.autograd.Function" in cls.described:
        body.reject("autograd-function", node, name=cls.name)
    elif isinstance(member, Descriptor) and member.kind == "staticmethod":
        return call_term(body, node, member.function, arguments)
    elif arguments and arguments[0].term is body.receiver:
        body.reject("parent-method", node)
    return ANY


def _external(body: Body, node: ast.Call, name: str, hinted: bool) -> Term:
    space, _, last = name.rpartition(".")
    if name == "torch.jit.annotate" and len(node.args) == 2:
        body.evaluate(node.args[1], hinted=True)
        return annotated(body, node.args[0])
    if name in ("builtins.isinstance", "torch.jit.isinstance"):
        body.test(node)
        return BOOL
    if space == "builtins":
        return _builtin(body, node, last)
    if is_layer_class(External(name)) or name == "torch.nn.Parameter":
        body.reject("module-built", node, None, External(name), name=f"nn.{last}")
        return ANY
    if names.is_rejected(name) or space == "torch.Tensor":
        given = type_of(body.evaluate(node.args[0])) if space == "numpy" and node.args else ANY
        body.reject("python-call", node, None, External(name), name=body.vm.where(node.func).text, given=str(given))
        return ANY
    arguments = _arguments(body, node)
    if last == "forward" and arguments and arguments[0].term is body.receiver:
        body.reject("parent-method", node)
    if name == "torch.nn.functional.interpolate":
        _need_float(body, arguments, "scale_factor", 2)
        return TENSOR
    if name == "math.sqrt":
        return FLOAT
    first = type_of(arguments[0].term) if arguments else ANY
    if name in _JOINERS and arguments and first == TENSOR and _needs_list(body, arguments[0].node, name):
        return TENSOR
    if space not in _MODELLED and not has_overloads(name):
        body.unfollowed(node.func, "the call of")
    result = call_operator(body, node, name, arguments)
    return TENSOR if name in _CREATORS or name in _JOINERS else result


def _needs_list(body: Body, node: ast.AST, callee: str) -> bool:
    parameter = body.parameters.get(node.id) if isinstance(node, ast.Name) else None
    if parameter is not None and not parameter.is_annotated and parameter.name not in body.scope.sites:
        words = {"name": parameter.name, "callee": callee, "annotation": str(list_of(TENSOR))}
        body.reject("untyped-list", parameter.where, {"used": body.vm.where(node)}, None, **words)
        return True
    return False


def _need_float(body: Body, arguments: Arguments, name: str, position: int) -> None:
    for index, argument in enumerate(arguments or ()):
        if (argument.keyword == name or (not argument.keyword and index == position)) and type_of(argument.term) == INT:
            body.reject("int-for-float", argument.node, body.stored_at(argument.node), name=name)


def _builtin(body: Body, node: ast.Call, name: str) -> Term:
    if name in ("getattr", "hasattr") and len(node.args) >= 2:
        return _by_name(body, node, name)
    if name in names.PYTHON_BUILTINS:
        for argument in filter(body.stored_at, node.args):  # What it is given may have no type either.
            body.evaluate(argument)
        body.reject("super" if name == "super" else "python-builtin", node, name=name)
        return ANY
    arguments = _arguments(body, node)
    terms = [argument.term for argument in arguments or () if not argument.keyword]
    types = [type_of(term) for term in terms]
    if terms and name in ("zip", "enumerate"):
        return zipped(body, node, terms if name == "zip" else terms[:1], counted=name == "enumerate")
    if name == "sum" and types[:1] == [list_of(TENSOR)]:
        body.reject("sum-of-tensors", node)
        return TENSOR
    if name in ("list", "tuple") and types and types[0].kind == "list":
        if name == "list":
            return types[0]
        body.reject("tuple-of-list", node)
    if name in ("min", "max", "abs") and len(set(types)) == 1 and types[0] in (INT, FLOAT):
        return types[0]
    return _BUILTIN_RESULTS.get(name, ANY)


def _by_name(body: Body, node: ast.Call, builtin: str) -> Term:
    subject, key, *default = node.args
    if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
        owner = body.peek(subject)
        is_namespace = isinstance(owner, External) and owner.name.startswith("torch")
        is_setting = isinstance(key, ast.Attribute) and body.module_at(key.value) is not None
        is_dispatch = builtin == "getattr" and (is_namespace or (is_setting and node in body.callees))
        body.reject("name-lookup" if is_dispatch else "name-not-literal", node, None, owner, name=builtin)
        return ANY
    if builtin == "hasattr":
        return BOOL
    owner_term = body.evaluate(subject)
    if isinstance(owner_term, Instance) and not default:
        return attribute_of(body, owner_term, key.value, node)
    if isinstance(owner_term, External):
        found = owner_term.attribute(body.vm, key.value, node)
        return ANY if found is None or isinstance(found, Const) else found
    return ANY
