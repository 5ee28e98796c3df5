"""`python -m modellint`."""

import os
import sys

# `-m` puts the working directory first, where the user's own `json.py` or `click.py` would be imported, and so run.
if not sys.flags.safe_path and sys.path and sys.path[0] in ("", os.getcwd()):
    del sys.path[0]

from modellint.cli import main

if __name__ == "__main__":
    main()
