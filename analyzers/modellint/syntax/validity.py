"""Whether a piece is valid, without building its tree.

Python's own parser words its errors better than libcst. It does not know newer syntax,
so what it rejects is a problem only when libcst rejects it too.
"""

import symtable
from functools import lru_cache

from modellint.syntax import limits, native, trees
from modellint.text import lexer

# Python reports these where the mistake is, and libcst where it gave up.
_AT_THE_OPENING = ("never closed", "unterminated", "expected an indented block")


@lru_cache(maxsize=2048)
def check(text: str, indented: bool) -> trees.Problem | None:
    if len(text) > limits.MAX_DEPTH and (problem := trees.depth_problem(text, lexer.skeleton(text))):
        return problem
    code = lexer.normalise(text) if "\r" in text.replace("\r\n", "") else text
    try:
        symtable.symtable(native.BLOCK + code if indented else code, "<piece>", "exec")
    except SyntaxError as error:
        problem = trees.parse(text, indented=indented).problem
        return problem and _better(problem, error, code, indented)
    except (ValueError, RecursionError, MemoryError):
        return trees.parse(text, indented=indented).problem
    return None


def _better(problem: trees.Problem, error: SyntaxError, code: str, indented: bool) -> trees.Problem:
    if problem.kind != "syntax" or not error.lineno:
        return problem
    row = error.lineno - indented
    if row <= code.count("\n", 0, problem.offset) and not any(words in error.msg for words in _AT_THE_OPENING):
        return problem  # Python stopped earlier, at syntax that is newer than itself.
    # Its line numbers count from the piece, so they would mislead.
    message = error.msg.partition(" (detected at line")[0].partition(" on line ")[0]
    return trees.Problem("syntax", message, trees.offset_of(code, row, max((error.offset or 1) - 1, 0)))
