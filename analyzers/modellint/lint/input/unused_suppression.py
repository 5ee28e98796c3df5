from typing import Any

from modellint.lint.rule import Rule


class UnusedSuppression(Rule[Any]):
    """A suppression comment hides nothing.

    ## Why

    It was left behind when the code was mended, or it sits on the wrong line. It would hide the next real finding
    there. A comment is judged only when its rule ran: not when the rule is ignored, its target was not checked, or
    part of the file could not be read.

    ## Example

    ```python
    self.skip = nn.Identity()  # modellint: ignore[stored-lambda]
    ```

    ## Use instead

    ```python
    self.skip = nn.Identity()
    ```

    ## Fix

    Safe. Removes the unused names. When none is left, it removes the comment and the reason that follows it.
    """

    code = "ML912"
    name = "unused-suppression"
