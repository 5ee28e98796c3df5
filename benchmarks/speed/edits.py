"""Edits that change what a model does, so that nothing can be answered from memory."""

import ast


def forward_lines(text: str) -> list[int]:
    """The index of the first line of each statement, docstrings aside, in the body of a `forward` method."""
    methods = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)]
    return sorted(
        statement.lineno - 1
        for method in methods
        if method.name == "forward"
        for statement in method.body[ast.get_docstring(method) is not None :]
    )


def insert(text: str, index: int, number: int) -> str:
    """The text with a new assignment above that line, which moves every later line down."""
    lines = text.splitlines(keepends=True)
    indent = lines[index][: len(lines[index]) - len(lines[index].lstrip())]
    return "".join([*lines[:index], f"{indent}edited = {number}\n", *lines[index:]])
