"""The script that the user's interpreter starts: `python launch.py request.json`."""

import importlib
import importlib.util
import os
import sys

PACKAGE = "_modellint_runner"


def main() -> None:
    """Load this folder under a private name, so that it shadows none of the user's modules."""
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    importlib.import_module(f"{PACKAGE}.steps").run(sys.argv[1])


if __name__ == "__main__":
    main()
