"""`python -m alifekit` is the `alifekit` command."""

import sys

from alifekit.cli import main

if __name__ == "__main__":
    sys.exit(main())
