"""What measures and columns mean, in a line each, for reports and the viewer."""

from alifekit.core.engine import Population, mounts_of, resolve
from alifekit.core.parameters import help_of
from alifekit.scenarios.base.scenario import Scenario

_MEASURES = {
    "alive": "the number alive",
    "births": "the number born, without the founders",
    "deaths": "the number that died",
    "extinct": "1 if none is left, and else 0",
    "reward_per_step": "the mean reward for one action, over the whole run",
    "lifespan_restricted_mean": "the mean length of all lives, up to the greatest age seen",
    "lifespan_median": "the age that half of all lives reach",
    "mean_generation": "the mean generation of the living, where founders are 0",
    "mean_age_at_death": "the mean age of those who died",
    "best_fitness": "the highest fitness in the last generation",
    "mean_fitness": "the mean fitness of the last generation",
    "record_fitness": "the highest fitness in any generation",
    "species": "the number of species in the last generation",
}


def measure_meaning(scenario: Scenario | None, name: str) -> str:
    """Returns a measure's description, or "". Its name may start with a population's name."""
    known = {**_MEASURES, **(scenario.original().meanings if scenario else {})}
    if name in known:
        return known[name]
    endings = (
        (key for key in scenario.original().meanings if name.endswith(f"_{key}"))
        if scenario
        else ()
    )
    if (measure := next(iter(endings), name.rpartition(" ")[2])) not in known:
        return ""
    return f"for {name[: -len(measure) - 1]}, {known[measure]}"


def column_meaning(population: Population, name: str) -> str:
    """A column's `doc` or, for a trait, its parameter's."""
    if name.startswith("trait:"):
        mount, key, _ = resolve(name.removeprefix("trait:"), mounts_of(population), population.name)
        return help_of(type(mount.plugin), key)
    return population.table.columns[name].doc
