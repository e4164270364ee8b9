"""An experiment's files: tidy CSV tables, plots, and a report on one self-contained page."""

import base64
import html
import io
import math
from pathlib import Path

from alifekit.io.codec import dumps
from alifekit.io.disk import as_text, atomic
from alifekit.lab import findings, plots
from alifekit.lab.comparison import MEDIAN_LIFE, Comparison
from alifekit.lab.findings import number

_TABLES = ("replicates", "curves", "ages", "summary", "effects", "jobs")
_PLOTS = ("measures", "survival", "learning", "population", "alleles", "sweep")
FILES = ("report.html", *(f"{n}.csv" for n in _TABLES), *(f"{n}.png" for n in _PLOTS))

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; color: #1c2321; max-width: 72rem; margin: 2rem auto;
  padding: 0 1rem }}
h1 {{ font-size: 1.5rem; margin-bottom: 0 }} h2 {{ font-size: 1.1rem; margin-top: 2rem }}
img {{ height: 17.5rem; max-width: 100%; object-fit: contain; margin: .5rem 0 }}
img[alt^=sweep] {{ height: auto }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; display: block;
  overflow-x: auto }}
th, td {{ padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #dde3e0 }}
th:first-child, td:first-child {{ text-align: left }} .different {{ background: #e3f2ea }}
p, dl {{ max-width: 52rem }} .answer {{ font-size: 1.1rem }} dt {{ font-weight: 600 }}
dl {{ display: grid; grid-template-columns: auto 1fr; gap: .1rem 1rem }} dd {{ margin: 0 }}
</style>
<h1>{title}</h1>
{answers}
<p>{scenarios} Each condition had {replicates:,} independent replicates of {ticks:,} ticks, from the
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
<p>Lifespans come from Kaplan-Meier curves, in which those alive at the end are censored. A median's
interval comes from resampling replicates. Extinct replicates are kept. Where a measure is undefined
in some replicates, n says how many have it.</p>
<details><summary>Parameters and versions</summary><pre>{description}</pre></details>
</html>
"""


def write(comparison: Comparison, folder: Path) -> None:
    """Writes all of `FILES`, but the plot of a sweep only if it is one.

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
    for name in _PLOTS if plots.is_sweep(comparison) else _PLOTS[:-1]:
        getattr(plots, name)(comparison).savefig(picture := io.BytesIO(), format="png", dpi=110)
        write_new(f"{name}.png", picture.getvalue())
        data = base64.b64encode(picture.getvalue()).decode()
        images.append(f'<img alt="{name} plot" src="data:image/png;base64,{data}">')
    page = _PAGE.format(
        title=html.escape(findings.question(comparison)),
        answers="\n".join(
            f'<p class="answer">{html.escape(x)}</p>' for x in findings.answers(comparison)
        ),
        scenarios=html.escape(
            " ".join(f"{k}: {x}" for k, x in findings.scenarios(comparison).items() if x)
        ),
        parameters=_definitions(findings.parameters(comparison), "help text"),
        measures=_definitions(findings.measures(comparison), "entry in its scenario's meanings"),
        baseline=html.escape(comparison.conditions[0]),
        images="\n".join(images),
        summary=_html_table(summary_rows(comparison)),
        effects=_html_table(effect_rows(comparison), [False, *comparison.effects["different"]]),
        description=html.escape(dumps(comparison.description, exact=True)),
        **{key: comparison.description[key] for key in ("replicates", "ticks", "seed")},
    )
    write_new("report.html", page.encode())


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


def _definitions(meanings: dict[str, str], lacking: str) -> str:
    texts = {name: meaning or f"(it has no {lacking})" for name, meaning in meanings.items()}
    items = (f"<dt>{html.escape(k)}</dt><dd>{html.escape(x)}</dd>" for k, x in texts.items())
    return f"<dl>{''.join(items)}</dl>"


def _html_table(rows: list[list[str]], marked: list[bool] | None = None) -> str:
    lines = []
    for index, row in enumerate(rows):
        tag, mark = (
            "td" if index else "th",
            ' class="different"' if marked and marked[index] else "",
        )
        cells = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
        lines.append(f"<tr{mark}>{cells}</tr>")
    return "<table>\n" + "\n".join(lines) + "\n</table>"
