"""From the ends of a generation's lives to each genome's fitness and measures."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn

import numpy as np

from alifekit.core.engine import Population
from alifekit.core.errors import SetupError
from alifekit.core.state import SLOT, Array, Creatures, Ratio, Table, expect_shape
from alifekit.evolution.settings import Fitness, Settings
from alifekit.evolution.shards import Ends

Probe = Callable[[Creatures], list[Any]]
POSITION = "position"


class Marks(NamedTuple):
    """How one population's genomes have fared.

    Attributes:
        fitness: `(genomes,)`.
        measures: `(genomes, measures)`, with NaN for one that is not defined.
        viable: Whether each could develop, `(genomes,)`.
        probed: What each probe gave for the first life of each genome, or None.
    """

    fitness: Array
    measures: Array
    viable: Array
    probed: Mapping[str, list[Any]] = {}


def marks(
    population: Population,
    ends: Sequence[Ends],
    owners: Array,
    settings: Settings,
    fitness: Fitness | str,
    pooled: Mapping[str, Ratio],
    probes: Mapping[str, Probe],
) -> Marks:
    """Scores all the lives of a generation at once, and credits them to their genomes.

    Args:
        population: One like those in which they lived.
        ends: Their ends. A genome that could not develop has none.
        owners: The genome of each life, `(replicas, lives in each)`.
        settings: The population's.
        fitness: The name of a column, or a function of a batch.
        pooled: Those of its measures that are the scenario's, in each replica.
        probes: Further functions of the batch.
    """
    lived = np.sort(np.concatenate([np.zeros(0, np.int64), *(one.lives for one in ends)]))
    scores, size, whose = np.full(owners.size, np.nan), owners.max() + 1, owners.ravel()[lived]
    lives, measures = np.bincount(whose, minlength=size), list[Array]()
    probed = {name: np.full(owners.size, None) for name in probes}
    if len(lived):
        with _as_batch(population, ends, lived, owners.shape[1]) as generation:
            scores[lived] = _numbers(fitness, generation, "The fitness", flat=True)
            for measure in settings.measured:
                name = measure.removeprefix("-") if isinstance(measure, str) else measure
                if isinstance(name, str) and name in pooled:
                    replicas = lived // owners.shape[1]
                    totals = pooled[name].total[replicas]
                    counts = np.bincount(whose, pooled[name].count[replicas], size)
                else:
                    totals, counts = _numbers(name, generation, "A measure", flat=False), lives
                for row in totals.reshape(-1, len(lived)) * (1.0 if name == measure else -1.0):
                    measures.append(Ratio(np.bincount(whose, row, size), counts).by_replica)
            for name, probe in probes.items():
                probed[name][lived] = probe(generation)
    untried = np.isnan(scores)
    scores[untried] = min(scores[~untried], default=0)  # The worst that was seen.
    if settings.team > 1:
        teams = scores.reshape(owners.shape)
        if (settings.credit or ("individual" if settings.is_mixed else "team")) == "team":
            teams[...] = teams.mean(axis=1, keepdims=True)
        elif not settings.is_mixed:
            teams[...] = teams.max(axis=1, keepdims=True)
        scores[untried] = scores.min()
    firsts = np.unique(owners, return_index=True)[1] if probes else owners
    return Marks(
        np.bincount(owners.ravel(), scores) / np.bincount(owners.ravel()),
        np.reshape(measures, (len(measures), size)).T,
        lives > 0,
        {name: values[firsts].tolist() for name, values in probed.items()},
    )


def told(settings: Settings, widths: Mapping[str, int], fitness: Any, measures: Any) -> Marks:
    """Checks what a user has given to `Evolution.tell`. `widths` has each name's numbers."""
    size = settings.size
    try:
        fitness = np.array(fitness, float)
        measures = np.zeros((size, 0)) if measures is None else np.array(measures, float)
    except (TypeError, ValueError) as error:
        raise SetupError(f"tell needs arrays of numbers: {error}") from error
    if fitness.shape != (size,) or not np.isfinite(fitness).all():
        raise SetupError(f"tell needs a finite fitness for each of the {size:,} genomes.")
    if measures.shape[:1] != (size,) or measures.ndim > 2:
        raise SetupError(f"The measures need a row for each of the {size:,} genomes.")
    measures = measures[:, None] if measures.ndim == 1 else measures
    if settings.score is not None and settings.measured and not measures.shape[1]:
        raise SetupError(f"{type(settings.score).__name__} needs the measures too.")
    if measures.shape[1] and any(isinstance(one, str) for one in settings.measures):
        names = [one if isinstance(one, str) else "" for one in settings.measures]
        repeats = [widths.get(name.removeprefix("-"), 1) for name in names]
        if measures.shape[1] != sum(repeats):
            raise SetupError(
                f"The evolution's measures are {sum(repeats)} numbers for each genome, and tell "
                f"got {measures.shape[1]}. For measures of your own, give the evolution none."
            )
        measures *= np.repeat([-1 if name.startswith("-") else 1 for name in names], repeats)
    return Marks(fitness, measures, np.ones(size, bool))


def _numbers(measure: Fitness | str, creatures: Creatures, what: str, flat: bool) -> Array:
    """Evaluates a column or a function on a batch. Unless `flat`, it may have several rows."""
    values = getattr(creatures, measure) if isinstance(measure, str) else measure(creatures)
    rows = () if flat else np.shape(values)[:-1]
    values = expect_shape(values, (*rows, len(creatures)), what)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise SetupError(f"{what} must be a finite number for every creature.")
    return values


class _NoTally:
    """Stands for the tally while lives are scored, since their worlds may be many or elsewhere."""

    def __getattr__(self, name: str) -> NoReturn:
        raise SetupError(
            "A function of the lives cannot read the tally of their worlds. Count in a column."
        )


@contextmanager
def _as_batch(
    population: Population, ends: Sequence[Ends], lived: Array, each: int
) -> Iterator[Creatures]:
    """All lives as one batch, in order. It lacks any column that is not the same in all shards."""
    own, columns = population.table.columns, dict[str, Array]()
    order = np.concatenate([one.lives for one in ends]).argsort()
    for name in ends[0].columns:
        parts: list[Any] = [one.columns.get(name) for one in ends]
        shape = own[name].sizes if name in own else ()
        if all(part is not None and part.shape[:-1] == shape for part in parts):
            columns[name] = np.concatenate(parts, axis=-1).take(order, axis=-1)
    kept = {k: x for k, x in own.items() if k in columns or k == SLOT or k.startswith("trait:")}
    (table := Table(kept)).append(len(lived))
    for name in kept.keys() & columns.keys():
        table[name][...] = columns.pop(name)
    causes = {"": 0}  # Their numbers differ between worlds, and so do those of the replicas.
    fates = (causes.setdefault(cause, len(causes)) for one in ends for cause in one.causes.tolist())
    table["fate"][...], table["replica"][...] = np.fromiter(fates, np.int64)[order], lived // each
    tally, population.tally = population.tally, _NoTally()  # type: ignore[assignment]
    try:
        with population.holding(table, [*causes], columns if "genome" in columns else None) as all_:
            yield all_
    except KeyError as error:
        if not error.args or error.args[0] not in own.keys() - kept.keys():
            raise
        raise SetupError(
            f"{error.args[0]} has another shape in each shard. To read it, set shard to "
            f"{len(lived):,} or more, so that all live in one world."
        ) from error
    finally:
        population.tally = tally
