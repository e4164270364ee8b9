"""Checking all of a command's outputs before any is touched."""

import argparse
from pathlib import Path

from alifekit.cli.hints import resume_command
from alifekit.core.errors import ExistsError, SetupError
from alifekit.core.world import World
from alifekit.files.disk import check_target
from alifekit.genetics.evolution.run import Evolution
from alifekit.lab.lineage import continued
from alifekit.lab.results import CHECKPOINT, FILES, RUN
from alifekit.storage.folders import holds

FILE_FLAGS = ("save", "lineage", "video", "replay")


def check_outputs(
    options: argparse.Namespace, thing: World | Evolution, source: str | None, ours: bool, end: int
) -> None:
    """Refuses what cannot be written, and names everything that `--overwrite` would replace.

    Args:
        options: The command's options.
        thing: What is to run.
        source: The checkpoint that is resumed, if any.
        ours: Whether `--out` holds this very run.
        end: The tick or generation at which it is to end.
    """
    if "" in (options.save, options.out):
        raise SetupError("--save needs the name of a file, and --out that of a folder.")
    folder = Path(options.out).resolve() if options.out else None
    origin = Path(source).resolve() if source else None
    taken = {folder / name: "--out" for name in FILES} if folder else {}
    replaced = []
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
        if path.parent != folder or path.parent.exists():  # Or else it is yet to be made.
            check_target(given, True)
        goes_on = flag == "lineage" and source and continued(thing, given, options.keep)
        if path.exists() and path != origin and path not in taken and not goes_on:
            replaced.append(given)
        taken[path] = f"--{flag}"
    advice = ""
    if folder and holds(folder, FILES) and not (source and ours):
        if origin is not None and origin.parent == folder:
            raise SetupError(
                f"{options.out} holds other results beside {source}. Choose another folder."
            )
        replaced.append(options.out)
        if ours and (folder / CHECKPOINT).exists():
            command = resume_command(options, Path(options.out) / CHECKPOINT, end)
            advice = f" To go on with it instead: {command}"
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
