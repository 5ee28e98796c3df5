from typing import Any

from modellint.lint.rule import Rule


class UndecodableFile(Rule[Any]):
    """A file's bytes are not text in its encoding, so it is not checked.

    ## Why

    Python reads source as UTF-8 unless one of the first two lines declares another encoding. For anything else it
    raises `SyntaxError: Non-UTF-8 code starting with ...`. The usual causes are a file saved as GBK or latin-1 with no
    declaration, and one saved as UTF-16 by Notepad or by `>` in Windows PowerShell.

    ## Example

    Saved as GBK:

    ```python
    NAME = "模型"
    ```

    ## Use instead

    Save it as UTF-8, or declare the encoding:

    ```python
    # coding: gbk
    NAME = "模型"
    ```

    ## Fix

    None, because the bytes do not say which encoding was meant.
    """

    code = "ML902"
    name = "undecodable-file"
