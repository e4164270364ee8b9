"""The `alifekit` command."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from alifekit import __version__
from alifekit.cli import compare, evolve, listing, resume, run, view
from alifekit.cli.saving import terminate_as_interrupt
from alifekit.cli.settings import add_repeated, load_plugins
from alifekit.core.errors import AlifeError, SetupError


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command. Returns 0, or 2 for bad input, 1 for a failed run and 130 for Ctrl-C."""
    parser = argparse.ArgumentParser(prog="alifekit", description="Agent-based artificial life.")
    parser.add_argument("--version", action="version", version=f"alifekit {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in (listing, run, resume, evolve, compare, view):
        meaning = "a Python file or module that registers plugins"
        add_repeated(command.add_to(commands), "--plugin", "FILE", meaning)
    options = parser.parse_args(arguments)
    as_json = getattr(options, "json", False)
    try:
        # Whatever plugins print must not end up in the JSON.
        with redirect_stdout(sys.stderr if as_json else sys.stdout), terminate_as_interrupt():
            load_plugins(options.plugin)
            outcome = options.execute(options)
        print(json.dumps(outcome.data) if as_json else outcome.text, flush=True)
    except AlifeError as error:
        print(f"alifekit: {error}", file=sys.stderr)
        return 2 if isinstance(error, SetupError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As in `alifekit list | head`. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 130 if outcome.data.get("stopped") == "interrupted" else 0
