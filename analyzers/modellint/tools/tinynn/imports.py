"""What `import_patcher()` covers. A function that is looked up under it is TinyNN's wrapper, not torch's builtin."""

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property

from modellint.interpreter import Instance, Machine, Where
from modellint.models.events import Conversion
from modellint.project import Module
from modellint.syntax.nodes import callee_name
from modellint.tools.tinynn.calls import PATCHED


class PatchedImports:
    """Reads the scripts that build and convert a model, for the modules that they first import under the patcher."""

    def __init__(self, vm: Machine, conversion: Conversion) -> None:
        self._project = vm.world.project
        starts = [conversion.where, *([conversion.model.where] if isinstance(conversion.model, Instance) else [])]
        scripts = {site.frame.namespace.module for start in starts for site in (start, *start.callers())}
        self._uses = [
            (script, piece)
            for script in sorted(scripts, key=lambda module: module.path)
            if script.source is not None
            for piece in script.source.index.callers(PATCHED)
        ]

    @property
    def is_used(self) -> bool:
        return bool(self._uses)

    def covers(self, taken: Where) -> bool:
        if PATCHED in taken.scopes:
            return True
        if not self._uses:
            return False
        outermost = [taken, *taken.callers()][-1]
        module = outermost.frame.namespace.module
        if any(_is_patcher(node) for node in outermost.enclosing()):
            return True
        if module.path in self._imported_before:
            return False
        if self._project.is_editable(module.path):
            return module.path in self._imported_under
        package = module.name.partition(".")[0]  # A library may import its own modules lazily.
        return any(name.partition(".")[0] == package for name in self._imported_under.values())

    @cached_property
    def _imported_under(self) -> dict[str, str]:
        return self._closure(
            module
            for script, piece in self._uses
            for statement in piece.tree()
            for block in ast.walk(statement)
            if _is_patcher(block)
            for module in self._modules_of(script, ast.walk(block))
        )

    @cached_property
    def _imported_before(self) -> dict[str, str]:
        """A module runs once, so the patcher comes too late for these."""
        return self._closure(
            module
            for script, use in self._uses
            for piece in use.source.pieces
            if piece.kind == "import" and (piece.start < use.start or use.kind != "other")
            for module in self._modules_of(script, piece.tree())
        )

    def _modules_of(self, importer: Module, nodes: Iterable[ast.AST]) -> Iterator[Module]:
        for node in nodes:
            if isinstance(node, ast.Import):
                yield from filter(None, (self._project.resolve(importer, alias.name) for alias in node.names))
            elif isinstance(node, ast.ImportFrom) and (
                module := self._project.resolve(importer, node.module or "", node.level)
            ):
                yield module
                if module.is_package:
                    yield from filter(None, (self._project.submodule(module, alias.name) for alias in node.names))

    def _closure(self, modules: Iterable[Module]) -> dict[str, str]:
        """The name of each of these modules, and of those that the project's own ones import, by path."""
        found: dict[str, str] = {}
        queue = list(modules)
        for module in queue:
            if module.path in found:
                continue
            found[module.path] = module.name
            if self._project.is_editable(module.path) and module.source is not None:
                imports = [node for piece in module.source.pieces if piece.kind == "import" for node in piece.tree()]
                queue += self._modules_of(module, imports)
        return found


def _is_patcher(node: ast.AST) -> bool:
    return isinstance(node, ast.With) and any(callee_name(item.context_expr) == PATCHED for item in node.items)
