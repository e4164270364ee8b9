"""The results folder of an `evolve` run."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from alifekit.core.errors import ExistsError
from alifekit.core.files import Where, make_folder, write_text
from alifekit.core.parameters import fields
from alifekit.core.plain import to_plain
from alifekit.genetics.evolution import Evolution, Settings
from alifekit.lab.recording import BEST, FILES, FITNESS, RUN, SUMMARY, Results
from alifekit.storage.versions import header, software


def _identity(evolution: Evolution) -> dict[str, Any]:
    settings = {name: getattr(evolution.settings, name) for name in fields(Settings)}
    given = {"seed": evolution.seed, "scenario": evolution.scenario, "evolution": settings}
    identity: dict[str, Any] = json.loads(json.dumps(to_plain(given, lenient=True)))
    return identity


def claim(where: Where, evolution: Evolution, overwrite: bool, resuming: bool) -> None:
    """Makes a folder ready, or checks that it holds an earlier part of this very run."""
    folder, identity = make_folder(where), _identity(evolution)
    old = [folder / n for n in FILES if (folder / n).exists()]
    if old and not overwrite:
        run = Results(folder).run if resuming and folder / RUN in old else {}
        ours = all(run.get(key) == value for key, value in identity.items())
        if not ours or run.get("generations", 0) > evolution.generation:
            raise ExistsError(
                f"{folder} holds other or later results. Choose another, or ask to overwrite it."
            )
        return
    for file in old:
        file.unlink()
    _describe(folder, evolution)


def write(where: Where, evolution: Evolution) -> None:
    """Writes the fitness of each generation, the best genome and the summary."""
    folder, text = Path(where), io.StringIO()
    rows = zip(
        range(evolution.generation), evolution.mean_fitness, evolution.best_fitness, strict=True
    )
    csv.writer(text).writerows([("generation", "mean_fitness", "best_fitness"), *rows])
    write_text(folder / FITNESS, text.getvalue(), True)
    write_text(folder / SUMMARY, json.dumps(evolution.summary(), indent=2), True)
    _describe(folder, evolution)
    if evolution.generation:
        evolution.best.save(folder / BEST, overwrite=True)


def _describe(folder: Path, evolution: Evolution) -> None:
    run = {**header("results"), **_identity(evolution), "generations": evolution.generation}
    write_text(folder / RUN, json.dumps({**run, "software": software()}, indent=2), True)
