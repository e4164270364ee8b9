"""An experiment's files: tidy CSV tables, plots, and a report on one self-contained page."""

import html
import math
from pathlib import Path

from alifekit.io.codec import dumps
from alifekit.io.disk import as_text, atomic
from alifekit.lab import findings, pages, plots
from alifekit.lab.comparison import MEDIAN_LIFE, Comparison
from alifekit.lab.findings import number

_TABLES = ("replicates", "curves", "ages", "summary", "effects", "jobs")
_PLOTS = ("measures", "survival", "learning", "population", "alleles", "sweep")
FILES = ("report.html", *(f"{n}.csv" for n in _TABLES), *(f"{n}.png" for n in _PLOTS))

_BODY = """{answers}
<p>{scenarios} Each condition had {replicates:,} independent replicates of {length}, from the
seed {seed}.</p>
{parameters}
{images}
<h2>Each condition</h2><p>Brackets, like the plots' bands, are 95% intervals over replicates.</p>
{summary}
<h2>Differences from {baseline}</h2>{effects}
<p>With many measures, some would seem to differ by chance. So the p-values have the
Benjamini-Hochberg correction over this whole table, and Welch's intervals are widened to match: one
excludes 0 just where its row is shaded. effects.csv has the plain 95% intervals too.</p>
<h2>The measures</h2>{measures}
<p>{lifespans}Where a measure is undefined in some replicates, n says how many have it.</p>
<details><summary>Parameters and versions</summary><pre>{description}</pre></details>"""
_LIFESPANS = """Lifespans come from Kaplan-Meier curves, in which those alive at the end are
censored. A median's interval comes from resampling replicates. Extinct replicates are kept. """


def write(comparison: Comparison, folder: Path) -> None:
    """Writes all of `FILES`, but only the plots that apply.

    A file that is there already is from the same results, and may have been edited, so it stays.
    """

    def write_new(name: str, contents: bytes) -> None:
        if not (folder / name).exists():
            with atomic(folder / name, False) as partial:
                partial.write_bytes(contents)

    for name in _TABLES:
        table = getattr(comparison, name).copy()
        texts = ["condition", "baseline", "measure", *comparison.factors]
        for column in table.columns.intersection(texts):
            table[column] = table[column].map(as_text)
        write_new(f"{name}.csv", table.to_csv(index=False).encode())
    images = []
    of_worlds = comparison.time_unit == "tick"
    for name in (*_PLOTS[: -1 if of_worlds else 1], *["sweep"] * plots.is_sweep(comparison)):
        write_new(f"{name}.png", picture := pages.png(getattr(plots, name)(comparison)))
        images.append(pages.image(name, picture))
    body = _BODY.format(
        length=findings.length(comparison),
        lifespans=_LIFESPANS * of_worlds,
        answers="\n".join(
            f'<p class="answer">{html.escape(x)}</p>' for x in findings.answers(comparison)
        ),
        scenarios=html.escape(
            " ".join(f"{k}: {x}" for k, x in findings.scenarios(comparison).items() if x)
        ),
        parameters=pages.definitions(findings.parameters(comparison), "help text"),
        measures=pages.definitions(
            findings.measures(comparison), "entry in its scenario's meanings"
        ),
        baseline=html.escape(comparison.conditions[0]),
        images="\n".join(images),
        summary=pages.table(summary_rows(comparison)),
        effects=pages.table(effect_rows(comparison), [False, *comparison.effects["different"]]),
        description=html.escape(dumps(comparison.description, exact=True)),
        **{key: comparison.description[key] for key in ("replicates", "seed")},
    )
    write_new("report.html", pages.page(findings.question(comparison), body).encode())


def summary_rows(comparison: Comparison) -> list[list[str]]:
    """The summary as text, with a row for each measure and a column for each condition."""
    cells: dict[str, dict[str, str]] = {}
    for row in comparison.summary.itertuples():
        text = _estimate(row.estimate, row.low, row.high)
        if row.measure.endswith(MEDIAN_LIFE) and math.isnan(row.estimate):
            text = "not reached"
        elif 0 < row.n < comparison.description["replicates"]:
            text += f" n={row.n}"
        cells.setdefault(row.measure, {})[row.condition] = text
    names = comparison.conditions
    return [["measure", *names], *([k, *(v.get(n, "-") for n in names)] for k, v in cells.items())]


def effect_rows(comparison: Comparison) -> list[list[str]]:
    """The effects as text."""
    rows = [["measure", "condition", "difference", "Hedges' g", "adjusted p", "so it is"]]
    for row in comparison.effects.itertuples():
        p = "<0.001" if row.p_adjusted < 0.001 else number(round(row.p_adjusted, 3))
        ends = (row.low, row.high) if math.isnan(row.p) else (row.low_adjusted, row.high_adjusted)
        difference = _estimate(row.difference, *ends)
        verdict = "not tested" if math.isnan(row.p) else "not shown to differ"
        verdict = ("higher" if row.difference > 0 else "lower") if row.different else verdict
        g = number(round(row.hedges_g, 2))
        rows.append([row.measure, row.condition, difference, g, p, verdict])
    return rows


def _estimate(value: float, low: float, high: float) -> str:
    if math.isnan(low):
        return number(value)
    return f"{number(value)} [{number(low)}, {number(high)}]"
