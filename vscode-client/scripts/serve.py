"""Start the bundled server. The build copies this file next to the `libs` folder."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "libs"))

from modellint_server import main

sys.exit(main())
