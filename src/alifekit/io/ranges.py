"""Founders' synapse ranges as a CSV file that people edit."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np

from alifekit.core.errors import FileError, SetupError, unknown
from alifekit.core.state import Individual
from alifekit.genetics.strands.genes import SynapseGene
from alifekit.genetics.strands.genome import StrandGenome
from alifekit.genetics.strands.loci import SYNAPSE_FIELDS
from alifekit.io.disk import Where, atomic, read_text

_REQUIRED = ("source", "target", "low", "high")
_COLUMNS = ("source", "target", *SYNAPSE_FIELDS, "note")
_ALIASES = {"from": "source", "to": "target", "notes": "note", "comment": "note"}
_ALIASES |= dict.fromkeys(["comments", "remark", "remarks"], "note")
_ALIASES |= {"min": "low", "minimum": "low", "max": "high", "maximum": "high"}


def write_ranges(
    path: Where, creatures: Iterable[Individual], *, coverage: float = 0.5, overwrite: bool = False
) -> None:
    """Derives a range for each synapse from the present weights of some creatures.

    Args:
        path: The CSV file to write.
        creatures: Those to copy, such as the survivors of a run.
        coverage: The middle share of their weights that each range spans; 1 spans them all.
        overwrite: Whether to replace an existing file.
    """
    if not 0 <= coverage <= 1:
        raise SetupError(f"coverage must be from 0 to 1, not {coverage!r}.")
    weights: dict[tuple[str, str], list[float]] = {}
    for creature in creatures:
        for source, target, weight in getattr(creature.brain, "synapses", list)():
            weights.setdefault((source, target), []).append(weight)
    if not weights:
        raise SetupError("There are no weights to derive ranges from: give living network brains.")
    with (
        atomic(path, overwrite) as partial,
        partial.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(_REQUIRED)
        for pair, values in weights.items():
            ends = np.quantile(values, [0.5 - coverage / 2, 0.5 + coverage / 2])
            writer.writerow([*pair, *(f"{end:.6g}" for end in ends)])


def read_ranges(path: Where, genome: StrandGenome, *, add: bool = False) -> StrandGenome:
    """Returns a genome with the synapse genes that a CSV file gives.

    The columns are `source`, `target`, `low` and `high`, and optionally `dominance`,
    `mutation_rate`, `step`, `least_width` and `note`. What the file leaves out stays as it was,
    except that a least width shrinks to fit its range.

    Args:
        path: The file.
        genome: The genome to start from.
        add: Whether a row may name a synapse that has no gene yet, such as that of a new kind. By
            default that is taken for a typing error.

    Raises:
        FileError: With the line and the cause.
    """
    changes: dict[str, tuple[int, dict[str, Any]]] = {}
    for line, cells in _rows(path):
        try:
            locus = _locus(f"{cells.pop('source')}->{cells.pop('target')}", genome, add)
            if locus in changes:
                raise SetupError(f"{locus} is already on line {changes[locus][0]}.")
            changes[locus] = line, {name: _number(name, text) for name, text in cells.items()}
        except SetupError as error:
            raise FileError(f"{path}, line {line}: {error}") from None
    if not changes:
        raise FileError(f"{path} has a header, but no synapses.")
    old = genome
    for strand in range(genome.ploidy):
        genes = []
        for locus, (line, values) in changes.items():
            try:
                gene = old.alleles(locus)[strand] if locus in old.loci.synapses else None
                source, target = locus.split("->")
                gene = gene or SynapseGene(source, target)
                width = min(gene.least_width, max(values["high"] - values["low"], 0))
                genes.append(attrs.evolve(gene, **{"least_width": width, **values}))
            except SetupError as error:
                raise FileError(f"{path}, line {line}: {error}") from None
        genome = genome.with_genes(*genes, strand=strand)
    return genome


def _column(title: str) -> str:
    name = "_".join(re.findall(r"[^\W_]+", title.lower()))
    return _ALIASES.get(name, name)


def _rows(path: Where) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the filled cells of each row below the header."""
    text = read_text(path)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise FileError(f"{path}, line {reader.line_num}: {error}.") from None
        for index, (line, row) in enumerate(rows):
            if {"source", "target"} <= set(header := [_column(title) for title in row]):
                _check_header(f"{path}, line {line}", header)
                return _records(path, header, rows[index + 1 :])
    raise FileError(f"{path} has no header row with the columns {', '.join(_REQUIRED)}.")


def _check_header(place: str, header: list[str]) -> None:
    for name in filter(None, header):
        if name not in _COLUMNS:
            raise FileError(f"{place}: {unknown('column', name, _COLUMNS)}")
        if header.count(name) > 1:
            raise FileError(f"{place}: the column {name!r} is there twice.")
    if missing := [name for name in _REQUIRED if name not in header]:
        raise FileError(f"{place}: the column {missing[0]!r} is missing.")


def _records(
    path: Where, header: list[str], rows: list[tuple[int, list[str]]]
) -> Iterator[tuple[int, dict[str, str]]]:
    for line, row in rows:
        if not any(row) or row[0].startswith("#") or [_column(cell) for cell in row] == header:
            continue
        names = header + [""] * (len(row) - len(header))
        cells = {name: cell for name, cell in zip(names, row, strict=False) if cell}
        if "" in cells:
            raise FileError(
                f"{path}, line {line}: {cells['']!r} is under no column title. If a decimal comma "
                "split a number, write it with a point."
            )
        cells.pop("note", None)
        if missing := [name for name in _REQUIRED if name not in cells]:
            raise FileError(f"{path}, line {line}: {missing[0]} is empty.")
        yield line, cells


def _locus(name: str, genome: StrandGenome, add: bool) -> str:
    if name in genome.loci.synapses:
        return name
    matches = [locus for locus in genome.loci.synapses if locus.casefold() == name.casefold()]
    if len(matches) == 1:
        return matches[0]
    if not add or matches:
        advice = " To give the genome a new synapse gene, use add=True." * (not add)
        raise SetupError(unknown("synapse gene", name, genome.loci.synapses) + advice)
    connection = "->".join(end.partition(".")[0] for end in name.split("->"))
    if connection not in genome.loci.genes:
        raise SetupError(unknown("connection", connection, genome.loci.genes))
    return name


def _number(name: str, text: str) -> float:
    # Weights are near 1, so a comma is a decimal one and never separates thousands.
    plain = text.replace(",", ".").replace("\N{MINUS SIGN}", "-").removeprefix("'")
    percent = name == "mutation_rate" and plain.endswith("%")
    try:
        value = float(plain[:-1]) / 100 if percent else float(plain)
    except ValueError:
        raise SetupError(f"{name} must be a number such as -0.25, not {text!r}.") from None
    return int(value) if name == "dominance" and value.is_integer() else value
