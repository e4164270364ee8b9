"""The `alifekit` command."""

import gc
import io
import sys
from collections.abc import Sequence

from alifekit.core.engine import StopRequest


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command. Returns 0, or 2 for bad input, 1 for a failed run and 130 for a signal."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows gives a pipe or a file few characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:  # The process is ours, so it can do with fewer full collections.
        gc.set_threshold(20_000)
    stop = StopRequest()
    with stop.installed(for_good=arguments is None):
        try:
            from alifekit.cli.dispatch import dispatch  # Slow, so the signals are caught first.

            return dispatch(sys.argv[1:] if arguments is None else list(arguments), stop)
        except KeyboardInterrupt:
            return 130
