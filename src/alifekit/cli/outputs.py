"""Checking all of a command's outputs before any is touched."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from alifekit.cli.hints import resume_command
from alifekit.core.errors import ExistsError, SetupError
from alifekit.core.simulation import Simulation
from alifekit.io.disk import check_target
from alifekit.io.results import CHECKPOINT, FILES, RUN, holds
from alifekit.lab.lineage import Lineage, continued, kept_in

FILE_FLAGS = ("save", "lineage", "video", "replay")


def check_outputs(
    options: argparse.Namespace, simulation: Simulation, source: str | None, ours: bool, end: int
) -> None:
    """Refuses what cannot be written, and names everything that `--overwrite` would replace.

    Args:
        options: The command's options.
        simulation: What is to run.
        source: The checkpoint that is resumed, if any.
        ours: Whether `--out` holds this very run.
        end: The tick or generation at which it is to end.
    """
    if "" in (options.save, options.out):
        raise SetupError("--save needs the name of a file, and --out that of a folder.")
    folder = Path(options.out).resolve() if options.out else None
    origin = Path(source).resolve() if source else None
    taken = {folder / name: "--out" for name in FILES} if folder else {}
    replaced, advice = [], ""
    for flag in FILE_FLAGS:
        if not isinstance(given := getattr(options, flag, None), str):
            continue
        path = Path(given).resolve()
        if path in taken and (flag, path.name) != ("save", CHECKPOINT):
            raise SetupError(f"--{flag} and {taken[path]} would both write {given}.")
        if path == origin and flag != "save":
            raise SetupError(f"--{flag} would replace the checkpoint {given}.")
        if path.parent != folder and path.name in FILES and (path.parent / RUN).exists():
            raise SetupError(
                f"{given} is part of the results in its folder, which would no longer fit it. "
                "Choose another name, or give that folder as --out."
            )
        if path.parent != folder or path.parent.exists():  # Otherwise the folder is made later.
            check_target(given, True)
        goes_on = flag == "lineage" and source and continued(simulation, given, options.keep)
        if path.exists() and path != origin and path not in taken and not goes_on:
            replaced.append(given)
            if flag == "lineage" and source:
                advice = _why_not_continued(path, options.keep)
        taken[path] = f"--{flag}"
    if folder and holds(folder, FILES) and not (source and ours):
        if origin is not None and origin.parent == folder:
            raise SetupError(
                f"{options.out} holds other results beside {source}. Choose another folder."
            )
        replaced.append(options.out)
        if ours and (folder / CHECKPOINT).exists():
            command = resume_command(options, Path(options.out) / CHECKPOINT, end)
            advice += f" To go on with it instead: {command}"
    if replaced and not options.overwrite:
        facts = (
            f"{one} already holds results" if one is options.out else f"{one} exists"
            for one in replaced
        )
        them = "it" if len(replaced) == 1 else "all of them"
        raise ExistsError(
            f"{', and '.join(facts)}. Choose another name, or add --overwrite to replace {them}."
            + advice
        )


def lineage_for(options: argparse.Namespace, simulation: Simulation, source: str | None) -> Lineage:
    """Opens the `--lineage` file. `--overwrite` spares a file that a resumed run continues."""
    path, keep = options.lineage, options.keep
    replace = options.overwrite and not (source and continued(simulation, path, keep))
    return Lineage(simulation, path, keep=keep, overwrite=replace)


def _why_not_continued(path: Path, keep: Sequence[str]) -> str:
    """A sentence on why a resumed run cannot go on in a lineage file."""
    if (theirs := kept_in(path)) is None:
        return ""
    if theirs == [*keep]:
        return " That lineage does not end where this checkpoint is, so the run cannot go on in it."
    flags = shlex.join(word for name in theirs for word in ("--keep", name))
    return f" To go on in that lineage, give what it was begun with: {flags or 'no --keep'}"
