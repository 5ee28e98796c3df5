from typing import Any

from modellint.lint.rule import Rule


class UnresolvedDeployment(Rule[Any]):
    """A declared deployment does not lead to a model, so it is not checked.

    ## Why

    A project declares what it ships so that a clean run means that those models were looked at. The message names the
    cause: a file or name that does not exist, arguments or inputs that do not fit the signature, a config that cannot
    be read, a constructor that raises, or a factory whose result could not be followed.

    ## Example

    ```toml
    [[tool.modellint.deployments]]
    name = "classifier"
    model = "models.py:OldName"
    targets = ["export"]
    ```

    ## Use instead

    ```toml
    [[tool.modellint.deployments]]
    name = "classifier"
    model = "models.py:Classifier"
    targets = ["export"]
    ```

    ## Fix

    None.
    """

    code = "ML921"
    name = "unresolved-deployment"
