"""Code that is found by a name in a string: `importlib`, `sys.modules`, `pydoc.locate` and `eval`."""

import ast
import re

from modellint.interpreter import (
    NONE,
    UNKNOWN,
    Call,
    Const,
    External,
    Instance,
    Machine,
    OneOf,
    Plain,
    Raised,
    SourceModule,
    Value,
    constant,
    unfollowed_call,
)
from modellint.interpreter.definitions import import_module
from modellint.interpreter.described import REPLACED, VALUES, alias, describe_class, handles, passes_through, returns
from modellint.interpreter.objects import Unread
from modellint.interpreter.provenance import chose
from modellint.interpreter.python.introspection import any_attribute
from modellint.interpreter.python.paths import PathText, as_text, entry_path, locate

_DOTTED = re.compile(r"[A-Za-z_]\w*(\.\w+)*")
_TEMPLATE = re.compile(rf"(?P<name>{_DOTTED.pattern})\.(?:\{{0?\}}|%s)?(?P<call>\(\))?")
_LITERALS = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.UnaryOp, ast.unaryop, ast.expr_context)
_EXPRESSIONS = (*_LITERALS, ast.Name, ast.Attribute, ast.Call, ast.keyword, ast.BinOp, ast.operator, ast.Subscript)
SPEC = "importlib.machinery.ModuleSpec"

DISTRIBUTION = "importlib.metadata.Distribution"

alias(r"importlib_(resources|metadata)\.(.*)", r"importlib.\1.\2")


def module_named(vm: Machine, name: str, node: ast.AST) -> Value | None:
    """By its full name, as the running file or else the script would find it."""
    project, own = vm.world.project, vm.frame.namespace.module
    script = project.module(entry_path(vm)) or own
    if name in (own.name, "__main__"):
        return SourceModule(own if name == own.name else script)
    if not _DOTTED.fullmatch(name):
        return None
    if vm.library.describes(name.partition(".")[0]):
        return vm.library.named(vm, name, node)
    if (module := project.resolve(own, name) or project.resolve(script, name)) is None:
        return None
    vm.imports.append((module, vm.where(node)))
    return SourceModule(module, vm.where(node))


def object_named(vm: Machine, path: Value, node: ast.AST) -> Value | None:
    """What `package.module.Class` or `package.module:Class` stands for."""
    if isinstance(path, OneOf):
        return path.each(vm, lambda one: object_named(vm, one, node) or UNKNOWN)
    parts = str(constant(path, "")).replace(":", ".").split(".")
    for length in range(len(parts), 0, -1):
        if found := module_named(vm, ".".join(parts[:length]), node):
            for name in parts[length:]:
                found = found.attribute(vm, name, node) or UNKNOWN
            return chose(vm, path, found)
    return vm.library.named(vm, ".".join(parts), node) if len(parts) > 1 else None


@handles("pydoc.locate", "pkgutil.resolve_name")
def _locate(vm: Machine, call: Call) -> Value:
    return object_named(vm, call.arg(0), call.node) or Unread("pydoc.locate", call, vm.where(call.node))


@handles("importlib.import_module")
def _import_module(vm: Machine, call: Call) -> Value:
    if isinstance(first := call.arg(0, "name"), OneOf):
        return first.each(vm, lambda one: _import_module(vm, call.with_args([one, *call.args[1:]])))
    name, package = constant(first), constant(call.get(1, "package"))
    if not isinstance(name, str) or not _DOTTED.fullmatch(rest := name.lstrip(".")):
        return UNKNOWN
    if (level := len(name) - len(rest)) and isinstance(package, str):
        name = f"{package.rsplit('.', level - 1)[0]}.{rest}"
    return module_named(vm, name, call.node) or import_module(vm, rest, level, call.node)


@handles("builtins.__import__")
def _import(vm: Machine, call: Call) -> Value:
    name = constant(call.get(0))
    if isinstance(name, str) and call.get(3, "fromlist") is None:
        call = call.with_args([Const(name.partition(".")[0])])
    return _import_module(vm, call.with_args(call.args[:1]))


class _Modules(Plain):
    __slots__ = ()

    def item(self, vm: Machine, key: Value, node: ast.AST) -> Value:
        return module_named(vm, str(constant(key, "")), node) or Plain()


VALUES["sys.modules"] = _Modules


@handles("importlib.resources.files")
def _folder_of(vm: Machine, call: Call) -> Value:
    package = call.arg(0)
    module = package if isinstance(package, SourceModule) else module_named(vm, str(constant(package, "")), call.node)
    if not isinstance(module, SourceModule):
        return Plain()
    folders = module.module.folders
    return PathText(as_text(folders[0]) if folders else as_text(module.module.path).rpartition("/")[0])


@handles("importlib.resources.path")
def _resource(vm: Machine, call: Call) -> Value:
    return vm.operate("Div", _folder_of(vm, call), call.arg(1), call.node)


handles("pkg_resources.resource_filename")(
    lambda vm, call: vm.call(External("builtins.str"), call.node, _resource(vm, call))
)
passes_through("importlib.resources.as_file")
describe_class(DISTRIBUTION)
REPLACED.add("importlib.metadata.distribution")


@handles("importlib.metadata.distribution")
def _distribution(vm: Machine, call: Call) -> Value:
    """It lies where the package of its name does."""
    folder = _folder_of(vm, call.with_args([Const(str(constant(call.get(0), "")).replace("-", "_"))]))
    if not isinstance(folder, PathText):
        return Plain()
    distribution = Instance(vm, External(DISTRIBUTION), call.node)
    distribution.attrs["_folder"] = vm.attribute(folder, "parent", call.node)
    return distribution


@handles(f"{DISTRIBUTION}.locate_file")
def _locate_file(vm: Machine, call: Call) -> Value:
    return vm.operate("Div", vm.attribute(call.arg(0), "_folder", call.node), call.arg(1), call.node)


describe_class(SPEC)
returns(lambda: NONE, f"{SPEC}.exec_module")
handles(f"{SPEC}.loader", is_property=True)(lambda vm, call: call.arg(0))


@handles("importlib.util.spec_from_file_location", "importlib.machinery.SourceFileLoader")
def _spec(vm: Machine, call: Call) -> Value:
    path = locate(vm, call.get(1, "location", "path"))
    module = vm.world.project.module(path) if path and path.endswith(".py") else None
    if module is None:
        return Plain()
    spec = Instance(vm, External(SPEC), call.node)
    spec.notes["module"] = SourceModule(module, vm.where(call.node))
    return spec


@handles("importlib.util.module_from_spec", f"{SPEC}.load_module")
def _from_spec(vm: Machine, call: Call) -> Value:
    return spec.notes.get("module", UNKNOWN) if isinstance(spec := call.arg(0), Instance) else UNKNOWN


def _expression(text: object, allowed: tuple[type, ...], place: ast.AST) -> ast.expr | None:
    """The tree of a short, simple expression. All of it is taken to stand at `place`."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body if isinstance(text, str) and len(text) < 200 else None
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return None
    nodes = list(ast.walk(tree)) if tree else []
    for node in nodes:
        ast.copy_location(node, place)
    return tree if all(isinstance(node, allowed) for node in nodes) else None


def simple_expression(text: str, place: ast.AST) -> ast.expr | None:
    """The tree of names, calls and arithmetic that a config holds as text."""
    return _expression(text, _EXPRESSIONS, place)


def evaluate_text(vm: Machine, text: str, node: ast.AST) -> Value | None:
    """Of literals and arithmetic on them."""
    tree = _expression(text, (*_LITERALS, ast.BinOp, ast.operator), node)
    return vm.evaluate(tree) if tree else None


@handles("ast.literal_eval")
def _literal(vm: Machine, call: Call) -> Value:
    text = constant(call.get(0))
    if tree := _expression(text, _LITERALS, call.node):
        return vm.evaluate(tree)
    if vm.guarded and _expression(text, _EXPRESSIONS, call.node):
        raise Raised("ValueError", vm.where(call.node))
    return Plain()


@handles("builtins.eval")
def _eval(vm: Machine, call: Call) -> Value:
    """A known text is evaluated as any other code is. Of one that is built, a last part may be open: `nn.{name}()`."""
    if isinstance(source := call.arg(0), OneOf):
        return source.each(vm, lambda one: _eval(vm, call.with_args([one, *call.args[1:]])))
    if isinstance(text := constant(source), str):
        tree = _expression(text, _EXPRESSIONS, call.node)
        if tree is None or (vm.symbolic_run and not _DOTTED.fullmatch(text.removesuffix("()"))):
            return unfollowed_call(vm, call)
        callee = tree.func if isinstance(tree, ast.Call) else tree
        if chose(vm, source, vm.evaluate(callee)) is UNKNOWN and vm.guarded and _is_unbound(vm, callee):
            raise Raised("NameError", vm.where(call.node))
        return vm.evaluate(tree)
    parts = [node.value for node in ast.walk(call.node_of(0)) if isinstance(node, ast.Constant)]
    match = _TEMPLATE.fullmatch("".join(part for part in parts if isinstance(part, str)))
    if match is None or (tree := _expression(match["name"], _EXPRESSIONS, call.node)) is None:
        return unfollowed_call(vm, call)
    value = any_attribute(vm, vm.evaluate(tree), Plain(str), call.node)
    return vm.call(value, call.node) if match["call"] else value


def _is_unbound(vm: Machine, node: ast.expr) -> bool:
    frame = vm.frame
    return isinstance(node, ast.Name) and node.id not in frame.vars and not vm.world.lookup(frame.namespace, node.id)


@handles("importlib.util.find_spec")
def _find_spec(vm: Machine, call: Call) -> Value:
    """As for an import under `try`, a package that is not in the environment is missing."""
    name = constant(call.get(0, "name"))
    if not isinstance(name, str) or not _DOTTED.fullmatch(name) or vm.library.describes(name.partition(".")[0]):
        return Plain()
    return Plain(object) if vm.world.project.resolve(vm.frame.namespace.module, name) else NONE
