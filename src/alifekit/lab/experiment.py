"""`compare`: conditions by replicates, run anywhere, and never twice."""

import contextlib
import hashlib
import itertools
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from alifekit.core.engine import USAGE, recipe
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import expect
from alifekit.core.parameters import as_names, whole_number
from alifekit.core.world import fixed_seed
from alifekit.extras import need
from alifekit.io.codec import described
from alifekit.io.disk import Where
from alifekit.io.results import ResultsFolder
from alifekit.io.versions import header, software
from alifekit.lab import independence, report
from alifekit.lab.comparison import Comparison, label
from alifekit.lab.jobs import Job
from alifekit.lab.ledger import Ledger
from alifekit.lab.statistics import plus_minus
from alifekit.lab.usercode import UserCode
from alifekit.lab.workers import run_jobs
from alifekit.scenarios.base.inputs import InputFiles
from alifekit.scenarios.base.relevance import refuse, unused_parameters
from alifekit.scenarios.base.scenario import Scenario

_CREATURES_A_JOB, _CELLS_A_JOB, _MAX_REPLICATES = 1000, 5_000_000, 100_000


def compare(
    scenario: Scenario | Mapping[str, Scenario],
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
) -> Comparison:
    """Runs independent replicates of several conditions, and compares each with the first.

    Args:
        scenario: One scenario, or the conditions as scenarios by name.
        vary: Values for some parameters. Every combination is a condition.
        replicates: The independent worlds in each condition.
        ticks: How long each runs. By default, as the first scenario says.
        seed: Fixes the whole experiment. By default that of the one in `out`, or a new one.
        out: A folder for the tables, plots and report. Finished jobs there are not run again.
        workers: How many local processes to use. It does not change the results.
        client: A Dask client to use instead.
        batch: The most replicates that step together as replicas of one world. They get a world
            each wherever they would share something that is drawn at random.
        loci: Where to follow the first founder's allele. By default, three loci that vary.
        progress: Whether to show a bar. By default, in a terminal.
        overwrite: Whether to replace a different experiment in `out`.
        named: Parameters to count as set, though they have their defaults. One that is set must
            matter in at least one condition.
    """
    for module in ("pandas", "scipy", "matplotlib", "tqdm"):  # Before the work, not after it.
        need(module, "lab")
    conditions = _conditions(scenario, vary or {})
    replicates = whole_number("replicates", replicates, 2, _MAX_REPLICATES)
    if (workers := whole_number("workers", workers, 1, 1024)) > 1 and client is not None:
        raise SetupError("workers cannot matter with a client, whose own workers run the jobs.")
    ticks = (
        next(iter(conditions.values())).ticks if ticks is None else whole_number("ticks", ticks, 1)
    )
    loci = None if loci is None else as_names(loci)
    inputs, code = InputFiles(), UserCode()
    named = [*named, *(vary or ())]
    sizes, starts = _survey(conditions, replicates, batch, loci, named, inputs, code)
    description = {
        **header("experiment"),
        "conditions": described(conditions),
        "replicates": int(replicates),
        "ticks": ticks,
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
        jobs = [
            Job(name, condition, _job_seed(description["seed"], name, first), first,
                min(sizes[name], replicates - first), ticks, -(-ticks // 50), loci,
                inputs.files, (starts[name], software()))
            for name, condition in conditions.items()
            for first in range(0, replicates, sizes[name])
        ]  # fmt: skip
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


def _conditions(
    scenario: Scenario | Mapping[str, Scenario], vary: Mapping[str, Iterable[Any]]
) -> dict[str, Scenario]:
    bases = scenario if isinstance(scenario, Mapping) else {"": scenario}
    for name, values in vary.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise SetupError(f"vary needs a list of values for {name}, not {values!r}.")
    combinations = list(itertools.product(*vary.values()))
    conditions: dict[str, Scenario] = {}
    for (name, base), values in itertools.product(bases.items(), combinations):
        changes = dict(zip(vary, values, strict=True))
        title = f"{name} {label(changes)}".strip()
        numbered = (f"{title} ({number})" for number in itertools.count(2))
        title = next(t for t in itertools.chain([title], numbered) if t not in conditions)
        conditions[title] = expect(base, Scenario, "scenario").with_parameters(**changes)
    if len(conditions) < 2:
        raise SetupError("A comparison needs at least two conditions, as in stm=true,false.")
    return conditions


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
    jobs: list[Job],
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
            # The engine is no part of a result. A worker's count is added to this process's own.
            USAGE.compiled_ticks += result.pop("compiled ticks") * (workers > 1 or bool(client))
            results[todo[number]] = result
            if ledger:
                ledger.keep(todo[number], result)
            bar.update(jobs[todo[number]].count)
    return [results[index] for index in range(len(jobs))]
