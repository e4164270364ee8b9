"""The report on an evolution: its fitness by generation, its species and its best creature."""

import html
import importlib.util
from collections.abc import Iterator
from typing import Any

from alifekit.core.engine import Population
from alifekit.core.parameters import headline
from alifekit.core.registry import name_of
from alifekit.evolution.pool import SPREAD, GenePool
from alifekit.evolution.run import Evolution
from alifekit.io.codec import described, dumps
from alifekit.lab import pages
from alifekit.lab.findings import number

_MOST_ROWS = 200


def report(evolution: Evolution, files: dict[str, str]) -> str:
    """The page for an evolution that has run. `files` names each population's best genome."""
    cls, done = type(evolution.scenario.original()), evolution.generation
    parts = [f'<p class="answer">{html.escape(_answer(x))}</p>' for x in evolution.pools.values()]
    about = f"{headline(cls)} It ran for {done:,} generations from the seed {evolution.seed}."
    parts.append(
        f"<p>{html.escape(about)} One run may be luck: <code>compare</code> runs many.</p>"
    )
    if importlib.util.find_spec("matplotlib") is None:
        parts.append('<p>For plots: <code>pip install "alifekit[lab]"</code></p>')
    else:
        from alifekit.lab import plots

        has_species = any(pool.species for pool in evolution.pools.values())
        for name in ("fitness", *["species"] * has_species):
            parts.append(pages.image(name, pages.png(getattr(plots, name)(evolution))))
    for pool, sample in zip(evolution.pools.values(), evolution.sample_populations(), strict=True):
        name = html.escape(pool.name)
        parts += f"<h2>Fitness of the {name} genomes</h2>", pages.table([*_generations(pool)])
        parts += f"<h2>The best {name} of the last generation</h2>", *_best(pool, sample)
        parts.append(f"<p>Its genome is in <code>{html.escape(files[pool.name])}</code>.</p>")
    given = described({"scenario": evolution.scenario, "evolution": evolution.arguments()})
    text = html.escape(dumps(given, exact=True))
    parts.append(f"<details><summary>Parameters and settings</summary><pre>{text}</pre></details>")
    return pages.page(f"Evolution in the scenario {name_of(cls)}", "\n".join(parts))


def _answer(pool: GenePool) -> str:
    mean, best = (
        [number(one[0]), number(one[-1])] for one in (pool.mean_fitness, pool.best_fitness)
    )
    more = f" They end in {len(pool.species):,} species." if pool.species else ""
    if (score := pool.settings.score) is not None:
        measures = ", ".join(pool.named_measures) or "none"
        more += f" Selection went by the score {type(score).__name__} (measures: {measures})."
    return (
        f"The mean fitness of {pool.settings.size:,} {pool.name} genomes went from {mean[0]} to "
        f"{mean[1]}, and the best from {best[0]} to {best[1]}.{more}"
    )


def _generations(pool: GenePool) -> Iterator[list[str]]:
    """A header, and rows for about ten generations."""
    done, with_species = len(pool.mean_fitness), bool(pool.settings.speciation)
    names = "generation", *SPREAD, "best", "mean", *["species"] * with_species
    yield [name.replace("_", " ") for name in names]
    for n in sorted({*range(0, done, max(done // 10, 1)), done - 1}):
        values = *pool.spread[n], pool.best_fitness[n], pool.mean_fitness[n]
        count = len(pool.census[n]) // 2
        yield [f"{n:,}", *map(number, values), *[f"{count:,}" if count else "-"] * with_species]


def _best(pool: GenePool, sample: Population) -> Iterator[str]:
    """What the best genome has done and what it builds. `sample` has it alone, as a newborn."""
    row, creature = int(pool.order[0]), sample.members[:1]
    facts = {"fitness": number(pool.fitness[row])}
    facts |= {name: number(values[row]) for name, values in pool.named_measures.items()}
    for species in (one for one in pool.species if row in one.members):
        facts["species"] = f"number {species.number}, with {len(species.members):,} members"
    yield pages.definitions(facts)
    if len(creature):
        shown = sample.encoding.describe(creature)
        yield from (f"<p>{html.escape(shown[key])}</p>" for key in ("note",) if shown.get(key))
        yield from (f"<pre>{html.escape(shown[key])}</pre>" for key in ("text",) if shown.get(key))
        if rows := shown.get("rows"):
            cells = ([*map(_cell, one)] for one in rows[:_MOST_ROWS])
            yield pages.table([[*map(str, shown.get("columns", ()))], *cells])
            yield f"<p>And {len(rows) - _MOST_ROWS:,} more.</p>" * (len(rows) > _MOST_ROWS)


def _cell(value: Any) -> str:
    return number(value) if isinstance(value, float) else "" if value is None else str(value)
