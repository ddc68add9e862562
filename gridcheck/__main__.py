"""Lets `python -m gridcheck` stand for the command."""

import sys

from gridcheck.cli.main import main

sys.exit(main())
