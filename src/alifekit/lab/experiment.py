"""`compare`: conditions by replicates, run anywhere, and never twice."""

import contextlib
import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from alifekit.core.engine import recipe
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.parameters import as_names, check_names, whole_number
from alifekit.core.world import fixed_seed
from alifekit.evolution.run import Evolution
from alifekit.evolution.settings import Settings
from alifekit.extras import need
from alifekit.io.codec import described
from alifekit.io.disk import Where
from alifekit.io.results import ResultsFolder
from alifekit.io.versions import header, software
from alifekit.lab import independence, report
from alifekit.lab.comparison import Comparison
from alifekit.lab.conditions import Condition, conditions_of
from alifekit.lab.jobs import EvolutionJob, Replicates, WorldJob
from alifekit.lab.ledger import Ledger
from alifekit.lab.statistics import plus_minus
from alifekit.remote.usercode import UserCode
from alifekit.remote.workers import run_jobs
from alifekit.scenarios.base.inputs import InputFiles
from alifekit.scenarios.base.relevance import refuse, unused_parameters
from alifekit.scenarios.base.scenario import Scenario

_CREATURES_A_JOB, _CELLS_A_JOB, _MAX_REPLICATES = 1000, 5_000_000, 100_000
_TIMES = 50  # How often a replicate is measured.


def compare(
    scenario: Scenario | Mapping[str, Any],
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    replicates: int = 30,
    ticks: int | None = None,
    seed: int | None = None,
    out: Where | None = None,
    workers: int = 1,
    client: Any = None,
    batch: int | None = None,
    loci: Iterable[str] | None = None,
    progress: bool | None = None,
    overwrite: bool = False,
    named: Iterable[str] = (),
    generations: int | None = None,
    evolution: Mapping[str, Any] | None = None,
) -> Comparison:
    """Runs independent replicates of several conditions, and compares each with the first.

    Args:
        scenario: One scenario, or the conditions as scenarios by name.
        vary: Values for some parameters. Every combination is a condition.
        replicates: The independent worlds in each condition.
        ticks: How long each runs. By default, as the first scenario says.
        seed: Fixes the whole experiment. By default that of the one in `out`, or a new one.
        out: A folder for the tables, plots and report. Finished jobs there are not run again.
        workers: How many local processes to use, of one core each. The results are the same.
        client: A Dask client to use instead.
        batch: The most replicates that step together as replicas of one world. They get a world
            each wherever they would share something that is drawn at random.
        loci: Where to follow the first founder's allele. By default, three loci that vary.
        progress: Whether to show a bar. By default, in a terminal.
        overwrite: Whether to replace a different experiment in `out`.
        named: Parameters to count as set, though they have their defaults. One that is set must
            matter in at least one condition.
        generations: With this, each replicate is a whole evolution, and `ticks` the length of its
            trials. `vary` may then name its settings, and a condition be `(scenario, settings)`.
        evolution: The `Settings` of all those evolutions.
    """
    for module in ("pandas", "scipy", "matplotlib", "tqdm"):  # Before the work, not after it.
        need(module, "lab")
    settings = None
    if generations is not None:
        generations = whole_number("generations", generations, 1)
        settings = {**({} if ticks is None else {"ticks": ticks}), **(evolution or {})}
        if ticks not in (None, settings.get("ticks")):
            raise SetupError("Give ticks once: by itself, or among the settings of evolution.")
        if batch is not None or loci is not None:
            raise SetupError("batch and loci cannot matter where each replicate is an evolution.")
    elif evolution:
        raise SetupError("The settings of evolution cannot matter without generations.")
    whole = conditions_of(scenario, vary or {}, settings)
    conditions = {name: condition.scenario for name, condition in whole.items()}
    replicates = whole_number("replicates", replicates, 2, _MAX_REPLICATES)
    if (workers := whole_number("workers", workers, 1, 1024)) > 1 and client is not None:
        raise SetupError("workers cannot matter with a client, whose own workers run the jobs.")
    ticks = (
        next(iter(conditions.values())).ticks if ticks is None else whole_number("ticks", ticks, 1)
    )
    loci = None if loci is None else as_names(loci)
    inputs, code = InputFiles(), UserCode()
    owners = map(next(iter(whole.values())).owner_of, vary or ())
    named, arguments = [*named, *(name for is_setting, name in owners if not is_setting)], None
    if generations is None:
        sizes, starts = _survey(conditions, replicates, batch, loci, named, inputs, code)
        times = [*range(0, ticks, -(-ticks // _TIMES)), ticks]
    else:
        arguments, starts = _survey_evolutions(whole, named, inputs, code)
        sizes, ticks = dict.fromkeys(conditions, 1), next(iter(arguments.values()))["ticks"]
        times = [*range(0, generations - 1, -(-generations // _TIMES)), generations - 1]
    description = {
        **header("experiment"),
        "conditions": described(conditions),
        "replicates": int(replicates),
        "ticks": ticks,
        "generations": generations,
        "evolution": described(arguments),
        "batch": sizes,
        "starting worlds": starts,
        "files": {path: hashlib.sha256(x).hexdigest() for path, x in inputs.files.items()},
        "source": code.digests,
        "loaded code": code.loaded,
        "loci": loci and list(loci),
        "seed": None if seed is None else fixed_seed(seed),
        "software": software(),
    }
    with contextlib.nullcontext() if out is None else ResultsFolder(out, "experiment") as folder:
        ledger = None if folder is None else Ledger(folder, description, batch, overwrite)
        description = ledger.description if ledger else description
        description["seed"], sizes = fixed_seed(description["seed"]), description["batch"]
        jobs = list[Replicates]()
        for name, condition in conditions.items():
            common: Any = {"condition": name, "scenario": condition, "times": times}
            common |= {"files": inputs.files, "start": (starts[name], software())}
            make: Any = partial(WorldJob, loci=loci)
            if arguments is not None:
                fitness = arguments[name]["fitness"]
                is_common = all(one["fitness"] == fitness for one in arguments.values())
                unit = "" if is_common else f" ({fitness if isinstance(fitness, str) else name})"
                make = partial(EvolutionJob, settings=arguments[name], unit=unit)
            for first in range(0, replicates, sizes[name]):
                seed = _job_seed(description["seed"], name, first)
                count = min(sizes[name], replicates - first)
                jobs.append(make(**common, seed=seed, first=first, count=count))
        results = _results(jobs, code, ledger, workers, client, progress)
        comparison = Comparison(description, jobs, results)
        if folder is not None:
            report.write(comparison, folder.path)
    return comparison


def contrast(scenario: Scenario, switch: str, *, seed: int) -> str:
    """Runs a scenario with a flag off and then on, and returns a line for each measure of each.

    It is a quick look: each line has the mean and 95% interval over the replicas of one world. Use
    `compare` for an interval of the difference, and for tables and plots.
    """
    lines = []
    for value in (False, True):
        world = scenario.with_parameters(**{switch: value}).build(seed).run(scenario.ticks)
        for name, values in world.measures().items():
            lines.append(f"{switch}={value}, {name}: {plus_minus(values, '{:.2f}')}")
    return "\n".join(lines)


def _survey_evolutions(
    conditions: Mapping[str, Condition], named: list[str], inputs: InputFiles, code: UserCode
) -> tuple[dict[str, Any], dict[str, str]]:
    """Like `_survey`, but it returns each one's settings in force in place of its batch size."""
    arguments, starts, unused = {}, {}, []
    for name, (scenario, settings) in conditions.items():
        check_names(Settings, given := dict(settings or {}))
        run = Evolution(scenario, seed=0, check=False, files=inputs.files, **given)
        inputs.files |= run._inputs.files
        world, arguments[name] = inputs.build(scenario, 0), run.arguments()
        code.follow((recipe(world), arguments[name]))
        starts[name] = world.fingerprint()
        unused.append((scenario, run._unused))
    refuse(unused, named)
    return arguments, starts


def _survey(
    conditions: Mapping[str, Scenario],
    replicates: int,
    batch: int | None,
    loci: Iterable[str] | None,
    named: list[str],
    inputs: InputFiles,
    code: UserCode,
) -> tuple[dict[str, int], dict[str, str]]:
    """Builds each condition once, so that a bad one fails before any work is done.

    `inputs` and `code` are left with the files and the user's code that the conditions need.

    Returns:
        Each one's batch size, and a fingerprint that shows if a file that it reads has changed.
    """
    sizes, starts, unused, known = {}, {}, [], dict[str, int]()
    for name, scenario in conditions.items():
        world = inputs.build(scenario, 0)
        code.follow(recipe(world))
        starts[name] = world.fingerprint()
        unused.append((scenario, idle := unused_parameters(scenario, world)))
        if world.replicas != 1:
            raise SetupError("Leave replicas at 1, and ask for more replicates instead.")
        if not world.populations:
            raise SetupError(f"The condition {name!r} has no creatures to compare.")
        for genome in (g for group in world.populations.values() for g in group.founders):
            known.update(genome.strand_genome.loci.units if genome.strand_genome else ())
        # Large enough to spread a tick's fixed cost, and never a matter of how many workers exist.
        creatures = max(sum(map(len, world.populations.values())), 1)
        room = max(min(_CREATURES_A_JOB // creatures, int(_CELLS_A_JOB // world.space.area)), 1)
        size = -(-replicates // -(-replicates // room))
        size = size if batch is None else whole_number("batch", batch, 1)
        reseeded = any(one not in idle for one in scenario.seed_parameters)
        sizes[name] = 1 if reseeded else independence.most_replicas(scenario, size)
    refuse(unused, named)
    for locus in loci or ():
        if locus not in known:
            raise UnknownNameError(unknown("locus", locus, known))
    return sizes, starts


def _job_seed(seed: int, condition: str, first: int) -> int:
    condition = re.sub(r"(=-?\d+)\.0(?!\S)", r"\1", condition)  # So 0 and 0.0 are one condition.
    key = int.from_bytes(hashlib.sha256(condition.encode()).digest()[:8])
    return int(np.random.SeedSequence([seed, key, first]).generate_state(1, np.uint64)[0])


def _results(
    jobs: list[Replicates],
    code: UserCode,
    ledger: Ledger | None,
    workers: int,
    client: Any,
    progress: bool | None,
) -> list[dict[str, Any]]:
    results = ledger.finished(len(jobs)) if ledger else {}
    todo = [index for index in range(len(jobs)) if index not in results]
    running = run_jobs([jobs[index] for index in todo], code, workers, client)
    with (
        need("tqdm.auto", "lab").tqdm(
            total=sum(job.count for job in jobs),
            initial=sum(jobs[index].count for index in results),
            unit="replicate",
            disable=None if progress is None else not progress,
        ) as bar,
        contextlib.closing(running),
    ):
        for number, result in running:
            del result["compiled ticks"]  # The engine is no part of a result.
            results[todo[number]] = result
            if ledger:
                ledger.keep(todo[number], result)
            bar.update(jobs[todo[number]].count)
    return [results[index] for index in range(len(jobs))]
