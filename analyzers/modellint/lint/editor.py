"""Build a fix as small edits to the original text of one file."""

import ast
import builtins
import keyword
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from modellint.findings import Applicability, Edit, Fix
from modellint.interpreter import Frame, Where
from modellint.interpreter.where import span
from modellint.lint.costs import COSTS
from modellint.lint.layout import folded, line_length
from modellint.syntax import Piece
from modellint.text.lines import LINE_END

_INDENT = re.compile(r"[ \t]*")
_PROSE = re.compile(r' +|"+')
"""In a skeleton, the runs that may stand for a comment or a string."""
_USUAL_IMPORTS = {
    "torch.nn.functional": ("import torch.nn.functional as F", "F"),
    "torch.nn": ("from torch import nn", "nn"),
    "paddle.nn": ("from paddle import nn", "nn"),
    "importlib.metadata": ("from importlib import metadata", "metadata"),
    "functools.partial": ("from functools import partial", "partial"),
}


class NoFix(Exception):
    """The code has a shape that the fix does not handle."""


class Editor:
    """Code is given with `\\n` and four spaces. It is written with the file's own line ends and indentation."""

    def __init__(self, where: Where) -> None:
        self.where = where
        """Where the finding sits. Every edit must be in that file."""
        self.source = where.piece.source
        self._edits: list[tuple[int, int, str]] = []
        self._definitions: list[tuple[int, int, str]] = []
        self._claims: list[str] = []
        self._changes: list[str] = []

    def text(self, node: ast.AST, piece: Piece | None = None) -> str:
        return (piece or self.where.piece).text_of(node)

    def replace(self, target: Where | ast.AST, code: str) -> None:
        """A bare node belongs to the piece of the finding."""
        start, end = self._range(target)
        self._edits.append((start, end, self._adapt(code, self._indent_at(start)).lstrip(" \t")))

    def require_own_line(self, statement: Where | ast.AST) -> None:
        """A statement after `;` or `:` cannot get neighbours, or become a block."""
        start, _ = self._range(statement)
        if self.source.text[self._line_start(start) : start].strip():
            raise NoFix

    def insert_before(self, statement: Where | ast.AST, code: str, *, above_comments: bool = False) -> None:
        self.require_own_line(statement)
        start, _ = self._range(statement)
        line, indent = self._line_start(start), self._indent_at(start)
        self._insert(self._above_comments(line, indent) if above_comments else line, code, indent)

    def insert_after(self, statement: Where | ast.AST, code: str) -> None:
        self.require_own_line(statement)
        start, end = self._range(statement)
        self._insert(self._next_line(end), code, self._indent_at(start))

    def remove(self, statement: Where | ast.AST) -> None:
        """Remove the lines of a statement that has them to itself."""
        start, end = self._range(statement)
        first, after = self._line_start(start), self._next_line(end)
        rest = self.source.text[end:after].strip()
        if self.source.text[first:start].strip() or (rest and not rest.startswith("#")):
            raise NoFix
        self._edits.append((first, after, ""))

    def add_top_level(self, code: str, before: Piece | None = None) -> None:
        """Put a definition above a top-level statement; by default the one that holds the finding."""
        piece = before or self.where.piece
        while piece.parent is not None:
            piece = piece.parent
        self._check(piece)
        offset = self._above_comments(piece.start)
        is_crowded = offset and self.source.text[self._line_start(offset - len(self.source.newline)) : offset].strip()
        if is_crowded:
            self._insert(offset, "\n", "")
        self._insert(offset, code + "\n\n", "")

    def add_function(self, wanted: str, rest: str, decorator: str, details: Sequence[str] = ()) -> str:
        """The name of a top-level function with these parameters and this body: one that the file has, or a new one.

        A namesake is told apart by its user, or by one of the `details` if the two have the same user.
        """
        new = f"@{decorator}\n" * bool(decorator) + "def {}"
        shape = _shape(new.format(wanted) + rest)
        for piece in self.source.pieces:
            is_alike = piece.kind == "def" and piece.decorators == decorator.split() and _shape(piece.text) == shape
            if is_alike and self._can_call(piece):
                return piece.name
        user = self.where.piece.parent or self.where.piece
        endings = [f"_for_{snake_case(user.name)}"] if user.name else []
        position = len(endings) * (not _has_word(user.text, wanted))
        endings[position:position] = [f"_{detail}" for detail in details]
        names = [wanted + ending for ending in ("", *endings)]
        name = self.fresh(next((one for one in names if not _has_word(self.source.text, one)), wanted))
        self._claims.append(shape)  # An equal one waits for the next pass, and finds this one.
        self.add_top_level(new.format(name) + rest)
        self._definitions.append(self._edits[-1])
        return name

    def add_shared(self, wanted: str, template: str, above: Piece | None = None) -> str:
        """The name of a definition that serves the whole file. It goes below the imports, if the file lacks it.

        The template has `{name}` for its name. `above` is a piece that needs it as soon as it is defined.
        """
        shape, pieces = _shape(template.replace("{name}", wanted)), self.source.pieces
        for piece in pieces:
            is_alike = piece.name.startswith(wanted) and _shape(piece.text) == shape
            if is_alike and self._can_call(piece) and (above is None or piece.start < above.start):
                return piece.name
        name = self.fresh(wanted)
        self._claims.remove(name)  # The same edit, in several fixes, is made once.
        user = above or self.where.piece
        start = max((piece.start for piece in self._import_pieces() if piece.start < user.start), default=-1)
        first = next((piece for piece in pieces if piece.start > start and piece.kind in ("def", "class")), user)
        self.add_top_level(template.replace("{name}", name), min(first, user, key=lambda piece: piece.start))
        return name

    def _can_call(self, definition: Piece) -> bool:
        """One that stands further down will do, if nothing runs between the two."""
        between = [piece for piece in self.source.pieces if self.where.piece.start < piece.start < definition.start]
        is_later = definition.start > self.where.piece.start
        if is_later and (self.where.frame.function is None or any(p.kind not in ("def", "class") for p in between)):
            return False
        return not self._is_shadowed(definition.name) and len(self.source.bindings[definition.name]) == 1

    def import_from(self, module: str, names: Sequence[str]) -> None:
        """The file must not have any of these names in another meaning."""
        missing = [name for name in names if self.source.index.origin(name) != f"{module}.{name}"]
        for name in missing:
            origin = self.source.index.origin(name)
            if name in self.source.bindings and origin.partition(".")[::2] != (module.partition(".")[0], name):
                raise NoFix
        if missing := [name for name in missing if name not in self.source.bindings]:
            listed = ", ".join(missing)
            statement = f"from {module} import {listed}"
            self._add_import(statement if self.fits(statement) else f"from {module} import ({listed})")

    def keep_layout(self, code: str) -> None:
        """For copied code: its lines count as the file's own, so that they stay as they are where they may."""
        self._width = line_length(self.where.frame.namespace.module, f"{self.source.text}\n{code}")

    def fits(self, line: str) -> bool:
        return len(line) <= self._width

    def _add_import(self, statement: str) -> None:
        self._insert(self._place_of_import(statement), statement, "")
        self._edits.insert(0, self._edits.pop())  # Above a helper that is added at the same place.

    def add_method(self, cls: Piece, code: str) -> None:
        """Put a method at the end of a class."""
        self._check(cls)
        if not cls.members or not cls.members[-1].is_indented:
            raise NoFix
        last = cls.members[-1]
        self._insert(last.end, "\n" + code, self._indent_at(last.start))

    def add_attribute(self, cls: Piece, name: str, code: str) -> None:
        """Set `self.name` at the end of `__init__`, for other methods to read. Loading a pickle does not run that."""
        self.add_to_init(cls, f"self.{name} = {code}")
        self.needs_attribute(name)

    def needs_attribute(self, name: str) -> None:
        self.changes(f"a model that was saved whole before lacks `{name}`")

    def add_to_init(self, cls: Piece, code: str) -> None:
        """Put statements at the end of a class's own `__init__`, whose first parameter must be `self`."""
        piece = cls.bindings.get("__init__", [None])[-1]
        function = piece.tree()[0] if piece is not None and piece.tree() else None
        if piece is None or not isinstance(function, ast.FunctionDef) or not function.args.args or not function.body:
            raise NoFix
        if function.args.args[0].arg != "self" or any(isinstance(node, ast.Return) for node in ast.walk(function)):
            raise NoFix
        self.insert_after(Where(Frame(self.where.frame.namespace, piece, {}), function.body[-1]), code)

    def name_for(self, qualified: str) -> str:
        """How this file spells a name such as `torch.nn.Identity`. Adds an import if need be, and notes its cost."""
        if qualified in COSTS:
            self.changes(COSTS[qualified])
        imported, parts = self.imports(), qualified.split(".")
        for length in range(len(parts), 0, -1):
            local = imported.get(".".join(parts[:length]))
            if local is not None and not self._is_shadowed(local):
                return ".".join([local, *parts[length:]])
        prefix = next((name for name in _USUAL_IMPORTS if f"{qualified}.".startswith(f"{name}.")), parts[0])
        statement, local = _USUAL_IMPORTS.get(prefix, (f"import {prefix}", prefix))
        if local in self.source.bindings or self._is_shadowed(local):
            if parts[0] in self.source.bindings or self._is_shadowed(parts[0]):
                raise NoFix
            statement, local, prefix = f"import {parts[0]}", parts[0], parts[0]
        self._add_import(statement)
        return local + qualified.removeprefix(prefix)

    def imports(self) -> dict[str, str]:
        """The local name of each qualified name that a plain top-level import above the finding binds."""
        names: dict[str, str] = {}
        for piece in self._import_pieces():
            for node in piece.tree():
                if isinstance(node, ast.Import):
                    for alias in node.names:
                        first = alias.name.partition(".")[0]
                        names.setdefault(alias.name if alias.asname else first, alias.asname or first)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    for alias in node.names:
                        names.setdefault(f"{node.module}.{alias.name}", alias.asname or alias.name)
        bindings = self.source.bindings
        return {
            k: v for k, v in names.items() if all(p.kind == "import" or not p.bound[v] for p in bindings.get(v, ()))
        }

    def fresh(self, wanted: str, within: str | None = None, taken: "set[str] | None" = None) -> str:
        """A name that occurs nowhere in the file, or in the given text, and is not taken."""
        text = self.source.text if within is None else within
        for number in range(1, 100):
            name = wanted if number == 1 else f"{wanted}_{number}"
            is_reserved = (
                keyword.iskeyword(name) or hasattr(builtins, name) or name in self._claims or name in (taken or ())
            )
            if not is_reserved and not _has_word(text, name):
                self._claims.append(name)
                return name
        raise NoFix

    def changes(self, effect: str) -> None:
        """Note something that the edits change. The fix is then unsafe, and its message says why."""
        self._changes.append(effect)

    def safe(self, message: str) -> Fix:
        """The same outputs, messages, comments, checkpoint keys and public signatures.

        Files that were saved before still load and run, and no target is newly broken. The result is unsafe all the
        same if the edits are known to fall short of that.
        """
        return self._finish("safe", message)

    def unsafe(self, message: str) -> Fix:
        """The message must say what changes."""
        return self._finish("unsafe", message)

    def _finish(self, applicability: Applicability, message: str) -> Fix:
        merged: dict[tuple[int, int], str] = {}
        for start, end, content in dict.fromkeys(self._edits):
            merged[start, end] = merged.get((start, end), "") + content
        lost = Counter(text for start, end in merged for text in self._prose(start, end))
        lost -= Counter({text: sum(content.count(text) for content in merged.values()) for text in lost})
        if any(not text.startswith("#") for text in lost):
            raise NoFix  # Laying the code out anew would change what the string holds.
        changes = [*self._changes, *([f"it drops {'a comment' if lost.total() == 1 else 'comments'}"] if lost else [])]
        if effects := "; ".join(dict.fromkeys(changes)):
            applicability = "unsafe"
            message = f"{message[:-1]}; {effects})" if message.endswith(")") else f"{message} ({effects})"
        position = self.source.position
        edits = tuple(Edit(self._fit(*at, code), *map(position, at)) for at, code in sorted(merged.items()))
        alone = tuple(
            edit for edit, (at, code) in zip(edits, sorted(merged.items())) if (*at, code) in self._definitions
        )
        return Fix(applicability, message, edits, tuple(self._claims), definitions=alone)

    @cached_property
    def _width(self) -> int:
        return line_length(self.where.frame.namespace.module, self.source.text)

    @cached_property
    def _unit(self) -> str:
        match = re.search(r":[ \t]*\n+([ \t]+)", self.source.skeleton)
        return match[1] if match else "    "

    def _fit(self, start: int, end: int, content: str) -> str:
        """The content of an edit, with the lines that it would make too long folded."""
        before = self.source.text[self._line_start(start) : start]
        if '"""' in content or "'''" in content or "\\" in content or '"' in self.source.skeleton[start - 1 : start]:
            return content  # A line may be part of a string.
        lines, after = LINE_END.split(content), self.source.text[end : self._next_line(end)].rstrip()
        return self.source.newline.join(
            part
            for row, line in enumerate(lines, 1)
            for part in folded(line, before * (row == 1), after * (row == len(lines)), self._width, self._unit)
        )

    def _prose(self, start: int, end: int) -> Iterator[str]:
        """The comments in a range, and the strings that span lines."""
        for run in _PROSE.finditer(self.source.skeleton, start, end):
            text = self.source.text[run.start() : run.end()].strip()
            if text.startswith("#") or (run[0][0] == '"' and len(text.splitlines()) > 1):
                yield text

    def _check(self, piece: Piece) -> None:
        if piece.source.path != self.source.path:
            raise NoFix

    def _range(self, target: Where | ast.AST) -> tuple[int, int]:
        where = target if isinstance(target, Where) else self.where.at(target)
        self._check(where.piece)
        start, end = span(where.node)
        return where.piece.start + start, where.piece.start + end

    def _is_shadowed(self, name: str) -> bool:
        return self.where.frame.function is not None and name in self.where.frame.vars

    def _import_pieces(self) -> list[Piece]:
        return [
            piece for piece in self.source.pieces if piece.kind == "import" and piece.start < self.where.piece.start
        ]

    def _place_of_import(self, statement: str) -> int:
        """Among its like, as a sorter would have it: the standard library first, and a package before its parts."""
        package, end, tops = statement.split()[1].partition(".")[0], self._end_of_imports(), {}
        for piece in self._import_pieces():
            match piece.tree() if piece.end <= end else None:
                case [ast.Import(names=[ast.alias(name=name), *_]) | ast.ImportFrom(module=str(name), level=0)]:
                    tops[piece] = name.partition(".")[0]
        if package not in sys.stdlib_module_names:
            return next((piece.start for piece, top in tops.items() if statement == f"import {top}"), end)
        standard = [piece for piece, top in tops.items() if top in sys.stdlib_module_names and top != "__future__"]
        order = (statement.startswith("from"), package)
        later = (one for one in standard if (isinstance(one.tree()[0], ast.ImportFrom), tops[one]) > order)
        return next((piece.start for piece in later), standard[-1].end) if standard else end

    def _end_of_imports(self) -> int:
        pieces = self.source.pieces
        first = next(map(pieces.index, self._import_pieces()), None)
        if first is None:
            has_docstring = pieces[0].text.lstrip("rRuU").startswith(('"', "'"))
            return pieces[0].end if has_docstring else pieces[0].start
        while first + 1 < len(pieces) and pieces[first + 1].kind == "import":
            first += 1
        return pieces[first].end

    def _above_comments(self, offset: int, indent: str = "") -> int:
        while offset and self.source.text[
            (previous := self._line_start(offset - len(self.source.newline))) : offset
        ].startswith(f"{indent}#"):
            if not previous:
                break
            offset = previous
        return offset

    def _line_start(self, offset: int) -> int:
        return offset - self.source.position(offset).column + 1

    def _next_line(self, offset: int) -> int:
        match = LINE_END.search(self.source.text, offset)
        return match.end() if match else len(self.source.text)

    def _indent_at(self, offset: int) -> str:
        match = _INDENT.match(self.source.text, self._line_start(offset))
        return match[0] if match else ""

    def _insert(self, offset: int, code: str, indent: str) -> None:
        lacks_line_end = offset > 0 and self.source.text[offset - 1] not in "\r\n"
        self._edits.append((offset, offset, self._adapt("\n" * lacks_line_end + code + "\n", indent)))

    def _adapt(self, code: str, indent: str) -> str:
        lines = LINE_END.split(code)
        lines = [re.sub(r"^(?:    )+", lambda m: self._unit * (len(m[0]) // 4), line) for line in lines]
        return self.source.newline.join(indent + line if line else line for line in lines)


def _shape(code: str) -> str:
    """The same for two functions that differ only in layout and in the names of themselves and their variables."""
    try:
        copy = ast.parse(code).body[0]
    except SyntaxError:  # Newer than the Python that runs.
        return code
    nodes = list(ast.walk(copy))
    own = [node.arg for node in nodes if isinstance(node, ast.arg)]
    own += [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    for node in nodes:
        if isinstance(node, ast.arg):
            node.arg = str(own.index(node.arg))
        elif isinstance(node, ast.Name) and node.id in own:
            node.id = str(own.index(node.id))
        elif node is copy and isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            node.name = ""
    return ast.dump(copy)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", "_", name).lower().strip("_")


def _has_word(text: str, word: str) -> bool:
    # A pattern that starts with a literal is searched for many times faster than one that starts with a boundary.
    return word in text and re.search(rf"{re.escape(word)}\b(?<!\w{re.escape(word)})", text) is not None


def one_line(code: str) -> str:
    """An expression without its line breaks. Raises NoFix when it holds a comment or a long string."""
    if "\n" not in code and "\r" not in code:
        return code
    if "#" in code or '"""' in code or "'''" in code or "\\" in code:
        raise NoFix
    code = re.sub(r"(?<=[(\[{])\s*[\r\n]\s*|\s*[\r\n]\s*(?=[)\]}])", "", code.strip())
    return re.sub(r"\s*[\r\n]\s*", " ", code)


def as_operand(code: str) -> str:
    """An expression, in parentheses if it needs them before `.` or `[`."""
    try:
        bare, indexed = (ast.parse(f"({text}\n)", mode="eval").body for text in (code, f"{code}[0]"))
    except SyntaxError as error:
        raise NoFix from error
    binds = isinstance(indexed, ast.Subscript) and ast.dump(indexed.value) == ast.dump(bare)
    is_number = isinstance(bare, ast.Constant) and isinstance(bare.value, (int, float)) and not code.startswith("(")
    return code if binds and not is_number else f"({code})"
