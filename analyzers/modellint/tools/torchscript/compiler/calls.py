"""Compile calls: of source functions, of modules, of torch's functions and of Python's builtins."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from modellint.interpreter import (
    FALSE,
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
    constant,
    source_method,
)
from modellint.interpreter.objects import Opaque
from modellint.libraries.torch import names
from modellint.models.layers import children, is_layer_class
from modellint.models.stock_layers import stock_name
from modellint.tools.torchscript.compiler.builtin_calls import call_builtin
from modellint.tools.torchscript.compiler.containers import (
    LEGACY_TYPE,
    Arguments,
    arguments_of,
    reject_item,
    reject_table_lookup,
    unrolled,
)
from modellint.tools.torchscript.compiler.heap import container_kind, entries, is_module, layer_name
from modellint.tools.torchscript.compiler.operators import call_operator
from modellint.tools.torchscript.compiler.signatures import Argument, annotated, check_call, paired
from modellint.tools.torchscript.compiler.terms import Method, Term, Unrolled, type_of
from modellint.tools.torchscript.compiler.types import (
    ANY,
    BOOL,
    INT,
    NONE,
    STR,
    TENSOR,
    Type,
    accepts,
    is_a,
    list_of,
)
from modellint.tools.torchscript.facts import Rejected
from modellint.tools.tracing.script_functions import ScriptFunction

if TYPE_CHECKING:
    from modellint.tools.torchscript.compiler.body import Body

_CASTS = frozenset({"byte", "char", "double", "float", "half", "int", "long", "short", "type", "type_as"})
_CONTAINER_METHODS = frozenset({"append", "extend", "get", "items", "keys", "lower", "pop", "startswith", "update"})
_UNCHECKED = {
    **dict.fromkeys(["torch.einsum", "torch.Tensor.polygamma"], TENSOR),
    **dict.fromkeys(["torch.is_tensor", "torch.jit.is_scripting", "torch.jit.is_tracing"], BOOL),
    **dict.fromkeys(["torch._jit_internal.is_scripting", "torch.nn.functional.has_torch_function"], BOOL),
    **dict.fromkeys(["torch._assert", "torch.no_grad", "torch.profiler.record_function"], NONE),
    **dict.fromkeys(["torch.autocast", "torch.amp.autocast", "torch.cuda.amp.autocast"], NONE),
    "torch.autograd.profiler.record_function": NONE,
}
"""The result of what has no overloads, and takes in compiled code what it takes in Python."""
_RECURRENT = ("RNN", "LSTM", "GRU")
_FURTHER_RESULTS = frozenset({"return_indices", "return_inverse", "return_counts"})
_JOINERS = ("torch.cat", "torch.concat", "torch.stack")


def compile_call(body: Body, node: ast.Call, hinted: bool) -> Term:
    if _is_lookup(body, node):
        arguments_of(body, node)
        return ANY
    if isinstance(node.func, ast.Attribute) and _is_logger(body.peek(node.func.value)):
        return _external(body, node, f"logging.{node.func.attr}", hinted)
    if (written := _written_name(body, node.func)).startswith(names.PYTHON_ONLY):
        return _external(body, node, written, hinted)
    known = len(body.vm.facts)
    callee = body.evaluate(node.func)
    if callee == ANY and any(isinstance(fact, Rejected) for fact in body.vm.facts[known:]):
        arguments_of(body, node)
        return ANY
    if isinstance(callee, External):
        return _external(body, node, callee.name, hinted)
    arguments = arguments_of(body, node)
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


def call_term(body: Body, node: ast.Call, callee: Term, arguments: Arguments) -> Type:
    vm = body.vm
    if isinstance(callee, OneOf):
        results = set()
        for option, conditions in callee.feasible(vm):
            with body.under(conditions):
                results.add(call_term(body, node, option, arguments))
        return results.pop() if len(results) == 1 else body.excused(ANY)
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
            if callee.described == {"builtins.object"}:
                body.compiler.compile_class(callee, body.vm.where(node))
            body.unfollowed(node.func, "the compilation of the class")
    elif isinstance(callee, Bound) and callee.function == External("torch.autograd.Function.apply"):
        body.reject("python-call", node, name=body.vm.where(node.func).text)
    elif isinstance(callee, Partial):
        body.reject("global-partial", node.func)
    elif callee == NONE:
        body.reject("none-used", node.func, body.stored_at(node.func))
    elif callee == TENSOR:
        body.reject("tensor-as-container", node, name=body.vm.where(node.func).text, use="cannot be called")
    elif isinstance(callee, External):
        return _described(body, node, callee.name, arguments)
    else:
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
    if signature.only_raises and not (body.depth or body.may_have_left):
        body.doubt(node)
    return body.excused(signature.result)


def _module(body: Body, node: ast.Call, module: Instance, arguments: Arguments) -> Type:
    forward = body.compiler.forward_of(module)
    if isinstance(forward, Function):
        return _source(body, node, forward, module, arguments)
    name = layer_name(module) if forward is None else ""
    if name == "Module" and source_method(body.vm, module, "__call__"):
        body.reject("no-forward", node, name=module.class_name)
    if forward is None and (stock_name(module) or "").endswith("QuantStub"):
        name = "Identity"
    if not name:
        return ANY
    if name in ("Sequential", "Identity") and arguments is not None and len(arguments) > 1:
        body.reject("too-many-arguments", node, name=name)
        return ANY
    if arguments and not arguments[0].keyword and name not in _RECURRENT and not _is_tensor(body, arguments[0], name):
        return ANY
    tests_arguments = name in (*_RECURRENT, "MultiheadAttention") or name.startswith("Transformer")
    for argument in (arguments or [])[1:] if tests_arguments else ():
        body.note_tested(argument.node, body.vm.where(node))
    if name != "Sequential":
        found = call_operator(body, node, f"torch.nn.{name}.forward", arguments) if name != "Module" else ANY
        indices = module.notes.get("arguments", {}).get("return_indices", FALSE)
        found = Type("tuple", (TENSOR, TENSOR)) if constant(indices) is True else found
        return found if isinstance(indices, Const) else ANY
    known, key = body.compiler.sequences, (module, node)
    if key not in known:
        layers, result, known[key] = entries(module), TENSOR, ANY
        for layer in layers.table.values():
            result = call_term(body, node, body.term_of(layer), [Argument(None, result if layers.exact else ANY, node)])
        known[key] = result if layers.exact or result == TENSOR else ANY
    return body.excused(known[key])


def _is_tensor(body: Body, argument: Argument, layer: str) -> bool:
    given = type_of(argument.term)
    if given.kind == "optional":
        body.reject("maybe-none", argument.node)
    elif not accepts(TENSOR, given):
        body.reject("layer-input", argument.node, name=f"nn.{layer}", given=str(given))
    return accepts(TENSOR, given)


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
            return unrolled(body, items, held.exact)
        if name in ("children", "named_children"):
            layers = [body.term_of(child) for _, child in children(receiver)]
            return Unrolled(tuple(one if name == "children" else Unrolled((STR, one)) for one in layers))
        if name == "flatten_parameters" and stock_name(receiver):
            body.reject("python-call", node, name=name)
        is_arithmetic = (stock_name(receiver) or "").endswith("FloatFunctional")
        return TENSOR if name == "_conv_forward" or is_arithmetic else ANY
    found = type_of(receiver)
    if name in ("numpy", "tolist") and not arguments and found in (TENSOR, ANY) and not isinstance(receiver, Value):
        if found == TENSOR and not (name == "tolist" and hinted):
            body.reject("tolist" if name == "tolist" else "tensor-method", node, name=name)
        return body.excused(list_of(ANY)) if name == "tolist" else ANY
    if found == TENSOR:
        return _tensor_method(body, node, name, arguments)
    if found.kind == "list" and name == "numel":
        body.reject("size-method", node, name=name)
        return INT
    if receiver == ANY or not isinstance(node.func, ast.Attribute):
        return body.excused(ANY) if receiver == ANY else ANY
    if found == list_of(TENSOR) and name == "append" and arguments:
        given = type_of(arguments[0].term)
        if not accepts(TENSOR, given) and reject_item(body, node, node.func.value, list_of(given)):
            return NONE
    if found == STR and name == "format":
        for keyword in node.keywords[:1]:
            body.reject("keyword-unknown", keyword.value, name=keyword.arg or "", callee=name)
        return STR
    whole = None if arguments is None else [Argument(None, found, node.func.value), *arguments]
    return call_operator(body, node, f"{found.kind}.{name}", whole)


def _tensor_method(body: Body, node: ast.Call, name: str, arguments: Arguments) -> Type:
    if names.is_rejected(f"torch.Tensor.{name}"):
        body.reject("tensor-method", node, name=name)
        return TENSOR if name in ("bool", "new", "new_tensor") else ANY
    if name == "type" and not (arguments and is_a(INT, type_of(arguments[0].term))):
        return ANY
    if name in _CASTS or not isinstance(node.func, ast.Attribute):
        return TENSOR if name in _CASTS else ANY
    if name in _CONTAINER_METHODS:
        body.reject("tensor-as-container", node, name=body.vm.where(node.func.value).text, use=f"has no `{name}`")
        return ANY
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
        return call_builtin(body, node, last, hinted)
    if is_layer_class(External(name)) or name == "torch.nn.Parameter":
        body.reject("module-built", node, None, External(name), name=f"nn.{last}")
        return ANY
    if names.is_rejected(name) or space == "torch.Tensor":
        given = type_of(body.evaluate(node.args[0])) if space == "numpy" and node.args else ANY
        body.reject("python-call", node, None, External(name), name=body.vm.where(node.func).text, given=str(given))
        return ANY
    arguments = arguments_of(body, node)
    if last == "forward" and arguments and arguments[0].term is body.receiver:
        body.reject("parent-method", node)
    return _described(body, node, name, arguments)


def _described(body: Body, node: ast.Call, name: str, arguments: Arguments) -> Type:
    if name in _UNCHECKED or LEGACY_TYPE.fullmatch(name):
        is_chosen = name.endswith("autocast") and arguments and not isinstance(arguments[0].term, Const)
        return ANY if is_chosen else _UNCHECKED.get(name, TENSOR)
    if name == "torch.nn.functional.interpolate" and _is_int(body, arguments, "scale_factor", 2):
        return TENSOR
    first = type_of(arguments[0].term) if arguments else ANY
    if name in _JOINERS and arguments and first == TENSOR and _needs_list(body, arguments[0].node, name):
        return TENSOR
    result = call_operator(body, node, name, arguments)
    further = [one.term for one in arguments or () if one.keyword in _FURTHER_RESULTS]
    is_data = name in ("torch.tensor", "torch.as_tensor") and first != TENSOR
    if any(constant(term if isinstance(term, Value) else None) is not False for term in further):
        return ANY
    if (name == "torch.tensor" and first == TENSOR) or (is_data and TENSOR in first.items):
        return ANY  # Each tensor is taken for one number.
    return TENSOR if name in _JOINERS or is_data else result


def _needs_list(body: Body, node: ast.AST, callee: str) -> bool:
    parameter = body.parameters.get(node.id) if isinstance(node, ast.Name) else None
    if parameter is not None and not parameter.is_annotated and parameter.name not in body.scope.sites:
        words = {"name": parameter.name, "callee": callee, "annotation": str(list_of(TENSOR))}
        body.reject("untyped-list", parameter.where, {"used": body.vm.where(node)}, None, **words)
        return True
    return False


def _is_int(body: Body, arguments: Arguments, name: str, position: int) -> bool:
    """Refuses an int for this float parameter."""
    for index, argument in enumerate(arguments or ()):
        if (argument.keyword == name or (not argument.keyword and index == position)) and type_of(argument.term) == INT:
            body.reject("int-for-float", argument.node, body.stored_at(argument.node), name=name)
            return True
    return False
