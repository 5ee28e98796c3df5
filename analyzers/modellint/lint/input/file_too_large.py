from typing import Any

from modellint.lint.rule import Rule


class FileTooLarge(Rule[Any]):
    """A file has more than 10,000,000 bytes, so it is not checked.

    ## Why

    Parsing it would take too much memory. A source file of this size is nearly always data, such as weights or a
    vocabulary written as a literal. The names that other files import from it are unknown.

    ## Example

    ```python
    WEIGHTS = [0.0132, -0.2271, 0.0945]  # And two million more.
    ```

    ## Use instead

    ```python
    import torch

    WEIGHTS = torch.load("weights.pt")
    ```

    ## Fix

    None. Exclude the file if it has to stay as it is.
    """

    code = "ML904"
    name = "file-too-large"
