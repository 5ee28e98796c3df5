import sys

from modellint_server import main

sys.exit(main())
