from typing import Any

from modellint.lint.rule import Rule


class ObservedFailure(Rule[Any]):
    """A traceback shows a tool failing on this line, and no rule knows the error.

    ## Why

    Only `modellint explain` reports this. The line is the innermost one of the project in the traceback: the tool was
    running it, or was called by it. The cause may be a value that was made earlier.

    ## Fix

    Go by the error's own text. `modellint verify` runs the tool again after a change.
    """

    code = "ML931"
    name = "observed-failure"
