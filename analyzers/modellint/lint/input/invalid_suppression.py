from typing import Any

from modellint.lint.rule import Rule


class InvalidSuppression(Rule[Any]):
    """A `# modellint:` comment is malformed, or names a rule that does not exist.

    ## Why

    It does not suppress what its author meant. The forms are `# modellint: ignore[...]` for a line and
    `# modellint: file-ignore[...]` for a file, with names, codes or code prefixes between the brackets.

    ## Example

    ```python
    self.skip = lambda x: x  # modellint: disable=stored-lambda
    ```

    ## Use instead

    ```python
    self.skip = lambda x: x  # modellint: ignore[stored-lambda]
    ```

    ## Fix

    None. The message suggests the closest rule name.
    """

    code = "ML913"
    name = "invalid-suppression"
