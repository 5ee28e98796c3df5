from typing import Any

from modellint.lint.rule import Rule


class UnreadableFile(Rule[Any]):
    """A file or folder cannot be read, so it is not checked.

    ## Why

    A clean run should mean that everything was looked at. The message gives the system's reason, such as missing
    permission or a link that leads nowhere. Pipes and devices are never opened, because reading one may not end.

    ## Example

    ```sh
    ln -s /mnt/unmounted/model.py model.py
    ```

    ## Use instead

    Make it readable, or leave it out:

    ```toml
    [tool.modellint]
    extend-exclude = ["model.py"]
    ```

    ## Fix

    None.
    """

    code = "ML903"
    name = "unreadable-file"
