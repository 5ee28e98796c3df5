"""Which names a statement may bind or mutate, and which modules a file imports, read from a skeleton."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from modellint.syntax import scanner

STAR = "*"

_BRACKETS = r"\[(?:[^][]++|\[[^][]*+\])*+\]|\((?:[^()]++|\([^()]*+\))*+\)"
_TARGETS = re.compile(rf"(?!\s*lambda\b)((?:[\w\s.,*]++|{_BRACKETS})++)=(?!=)")
_SUBSCRIPT_OR_CALL = re.compile(rf"(?<=[\w\])])(?:{_BRACKETS})")
_ROOT = re.compile(r"(?<![\w.])[^\W\d]\w*")
_MUTATED = re.compile(
    r"(?:(?:set|del)attr\s*\(\s*([^\W\d]\w*)|([^\W\d]\w*)\s*(?:[.\[:]|(?:[-+*/%@&|^]|\*\*|//|<<|>>)=))"
)
_COMPOUND = re.compile(r"(?:async\s+)?(?:if|elif|else|try|except|finally|with|for|while)\b|(?:match|case)\b.*:\s*$")
_FOR = re.compile(r"(?:async\s+)?for\b(.*?)\bin\b")
_AS = re.compile(r"\bas\b\s*(\w+|[(\[][^)\]]*)")
_WALRUS = re.compile(r"\b(\w++)\s*:=")
_DEL_OR_TYPE = re.compile(r"del\b(.*)|type\s+(\w+)")
_IMPORT = re.compile(r"(?:lazy\s+)?(?:from\b([\w.\s]*?)\bimport\b|import\b)(.*)", re.DOTALL)
_IMPORT_KEYWORD = re.compile(r"import\b(?<!\wimport)[ \t]*(\([^()]*\)|[^\n;]*)")
_FROM = re.compile(r"\bfrom\b([\w. \t]*)\Z")


class Import(NamedTuple):
    module: str
    level: int
    names: tuple[str, ...]
    """What `from` takes out of the module. Empty for a plain `import`."""


def bound(skeleton: str, start: int, end: int) -> dict[str, None]:
    """In order, the names that a statement may bind or mutate in its own scope. STAR marks a star import."""
    text = skeleton[start:end].lstrip()
    if not _COMPOUND.match(text):
        return dict.fromkeys(_simple_line(text))
    names: list[str] = []
    inner_scope: int | None = None
    for indent, line in scanner.logical_lines(skeleton, start, end):
        if inner_scope is not None and indent > inner_scope:
            continue
        inner_scope = None
        if definition := scanner.DEFINITION.match(line):
            names.append(definition[2])
            inner_scope = indent
        elif _COMPOUND.match(line):
            colon = scanner.header_end(line, 0, len(line))
            names += _header(line[:colon])
            names += _simple_line(line[colon:])
        else:
            names += _simple_line(line)
    return dict.fromkeys(names)


def imports(skeleton: str) -> list[Import]:
    """Every import statement, those inside functions too."""
    found: list[Import] = []
    for match in _IMPORT_KEYWORD.finditer(skeleton):
        names = tuple(words[0] for words in _aliases(match[1]))
        line_start = skeleton.rfind("\n", max(match.start() - 500, 0), match.start()) + 1
        if origin := _FROM.search(skeleton, line_start or max(match.start() - 500, 0), match.start()):
            dotted = "".join(origin[1].split())
            module = dotted.lstrip(".")
            found.append(Import(module, len(dotted) - len(module), names))
        else:
            found += (Import(name, 0, ()) for name in names)
    return found


def _aliases(text: str) -> list[list[str]]:
    return [words for alias in text.strip().strip("()").split(",") if (words := alias.split())]


def _header(header: str) -> Iterator[str]:
    if loop := _FOR.match(header):
        yield from _ROOT.findall(loop[1])
    if header.startswith("case"):
        yield from _ROOT.findall(header, 4)
    for target in _AS.findall(header):
        yield from _ROOT.findall(target)
    yield from _WALRUS.findall(header)


def _simple_line(line: str) -> Iterator[str]:
    for part in line.split(";"):
        statement = part.strip()
        if match := _IMPORT.match(statement):
            for words in _aliases(match[2]):
                yield words[-1].partition(".")[0]
        elif match := _DEL_OR_TYPE.match(statement):
            yield from _roots(match[1] or match[2] or "")
        else:
            position = 0
            while match := _TARGETS.match(statement, position):
                yield from _roots(match[1])
                position = match.end()
            if not position and (match := _MUTATED.match(statement)):
                yield match[1] or match[2]
            if ":=" in statement:
                yield from _WALRUS.findall(statement)


def _roots(targets: str) -> list[str]:
    return _ROOT.findall(_SUBSCRIPT_OR_CALL.sub("", targets))
