"""The commands that messages suggest."""

import argparse
import itertools
import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from pathlib import Path


def command_line(words: Iterable[object]) -> str:
    """An `alifekit` command, quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["alifekit", *map(str, words)])


def resume_command(options: argparse.Namespace, checkpoint: Path, end: int) -> str:
    """Returns the command that finishes a run from a checkpoint, with the same outputs."""
    words: list[object] = ["resume", _path(checkpoint), "--until", end]
    if options.out:
        words += ["--out", _path(options.out)]
    if options.save and Path(options.save).resolve() == checkpoint.resolve():
        words += ["--save", _path(checkpoint)]
    elif options.save or not options.out:
        words += ["--save", _path(fresh_name(options.save) if options.save else checkpoint)]
    for flag in ("video", "replay"):  # These cannot be appended to, so each gets a new file.
        if isinstance(given := getattr(options, flag, None), str):
            words += [f"--{flag}", _path(fresh_name(given))]
    if isinstance(options.lineage, str):
        words += ["--lineage", _path(options.lineage)]
        words += [word for name in options.keep for word in ("--keep", name)]
    if options.checkpoint_every is not None:
        words += ["--checkpoint-every", options.checkpoint_every]
    for flag in ("workers", "scheduler"):
        words += [f"--{flag}", given] if (given := getattr(options, flag, None)) else []
    words += [word for plugin in options.plugin for word in ("--plugin", plugin)]
    return command_line([*words, *["--json"] * options.json])


def fresh_name(given: str | Path) -> Path:
    """The path itself if it is free, or else the first like `tree-2.csv` that is."""
    path = Path(given)
    stem = re.sub(r"-\d{1,3}$", "", path.stem)
    numbered = (path.with_stem(f"{stem}-{number}") for number in itertools.count(2))
    return next(one for one in itertools.chain([path], numbered) if not one.exists())


def _path(path: str | Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)
