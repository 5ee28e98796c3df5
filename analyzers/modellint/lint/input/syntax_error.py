from typing import Any

from modellint.lint.rule import Rule


class InvalidSyntax(Rule[Any]):
    """A statement does not parse, so it is not checked.

    ## Why

    Python raises `SyntaxError` when it imports the file. modellint skips only the function, method or top-level
    statement that holds the error, and checks the rest. Whatever depends on the skipped code is unknown, so findings
    may be missing until it is mended. Syntax that is merely newer than the Python which runs modellint is accepted.

    ## Example

    ```python
    def upload(x):
        return x.cuda(async=True)
    ```

    ## Use instead

    ```python
    def upload(x):
        return x.cuda(non_blocking=True)
    ```

    ## Fix

    None. Exclude files that are not Python 3, such as templates.
    """

    code = "ML901"
    name = "syntax-error"
