from typing import Any

from modellint.lint.rule import Rule


class NestingTooDeep(Rule[Any]):
    """A statement is more than 1,000 levels deep, so it is not checked.

    ## Why

    A level is a bracket, a block, an `elif`, or one link in a chain such as `a + b + c`. Some thousands of them
    overflow the parser's stack, so modellint measures the depth first. It skips only the function, method or top-level
    statement that is too deep. Code like this is nearly always generated.

    ## Example

    ```python
    total = x[0] + x[1] + x[2]  # And so on, to x[2000].
    ```

    ## Use instead

    ```python
    total = sum(x)
    ```

    ## Fix

    None. A long list is fine: each comma starts the count again.
    """

    code = "ML905"
    name = "nesting-too-deep"
