"""Parsing a command line, running its command, and saying how it went."""

import argparse
import os
import sys
import warnings
from contextlib import redirect_stdout

from alifekit import __version__
from alifekit.cli import compare, evolve, explain, listing, resume, run, view
from alifekit.cli.settings import add_repeated, load_plugins
from alifekit.cli.text import Outcome, say
from alifekit.core.engine import ENGINES, USAGE, VARIABLE, StopRequest, use_engine
from alifekit.core.errors import AlifeError, SetupError
from alifekit.io.codec import dumps


def dispatch(words: list[str], stop: StopRequest) -> int:
    """Parses a command line, runs its command, and returns the exit code."""
    parser = argparse.ArgumentParser(prog="alifekit", description="Agent-based artificial life.")
    parser.add_argument("--version", action="version", version=f"alifekit {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in (listing, run, resume, evolve, compare, view, explain):
        own = command.add_to(commands)
        add_repeated(own, "--plugin", "FILE", "a Python file or module that registers plugins")
        if command not in (listing, explain):
            meaning = "what runs the ticks, all with the same results (default: auto)"
            own.add_argument("--engine", type=str.lower, choices=ENGINES, help=meaning)
    options = parser.parse_args(words, argparse.Namespace(words=words, stop=stop))
    as_json = getattr(options, "json", False)
    try:
        # Whatever plugins print must not end up in the JSON.
        with redirect_stdout(sys.stderr if as_json else sys.stdout), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"alifekit: {message}")
            load_plugins(options.plugin)
            outcome = (_on_engine if "engine" in options else options.execute)(options)
    except AlifeError as error:
        say(f"alifekit: {error}".replace("ask to overwrite it", "add --overwrite"))
        return 2 if isinstance(error, SetupError) else 1
    code = 130 if outcome.data.get("stopped") == "interrupted" else 0
    try:
        print(dumps(outcome.data, indent=None) if as_json else outcome.text, flush=True)
    except OSError:  # As in `alifekit list | head`. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return code or 1
    return code


def _on_engine(options: argparse.Namespace) -> Outcome:
    """Runs the command on the engine asked for, and adds to its summary which one has run."""
    before, compiled = os.environ.get(VARIABLE, ""), USAGE.compiled_ticks
    try:
        if options.engine:
            use_engine(options.engine)
        outcome: Outcome = options.execute(options)
    finally:
        os.environ[VARIABLE] = before
    engine = "compiled" if USAGE.compiled_ticks > compiled else "numpy"
    return outcome._replace(data={**outcome.data, "engine": engine})
