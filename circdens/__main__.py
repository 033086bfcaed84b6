"""`python -m circdens` is the `circdens` command."""

import sys

from circdens.cli import main

sys.exit(main())
