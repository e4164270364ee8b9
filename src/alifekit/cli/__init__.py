"""The `alifekit` command."""

import argparse
import os
import sys
from collections.abc import Sequence

from alifekit import __version__
from alifekit.cli import evolve, listing, run
from alifekit.core.errors import AlifeError, SetupError


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command. Returns 0, or 2 for bad input, 1 for a failed run and 130 for Ctrl-C."""
    parser = argparse.ArgumentParser(prog="alifekit", description="Agent-based artificial life.")
    parser.add_argument("--version", action="version", version=f"alifekit {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in (listing, run, evolve):
        command.add_to(commands)
    options = parser.parse_args(arguments)
    try:
        status: int = options.execute(options)
        sys.stdout.flush()
    except AlifeError as error:
        print(f"alifekit: {error}", file=sys.stderr)
        return 2 if isinstance(error, SetupError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As in `alifekit list | head`. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
