"""Brains and genomes as JSON that people can edit, with one synapse or gene on each line."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from alifekit.core.errors import FileError, SetupError, UnknownNameError, unknown
from alifekit.core.files import Format, Where, read_text, write_text
from alifekit.core.genome import Genome
from alifekit.core.mind import Brain
from alifekit.core.plain import to_plain
from alifekit.core.plugin import expect
from alifekit.core.registry import register
from alifekit.core.saved import SavedBrain
from alifekit.genetics.fitting import neurons
from alifekit.genetics.strands import StrandGenome
from alifekit.storage.codec import from_plain
from alifekit.storage.jsontext import finite, restored
from alifekit.storage.versions import check_header, header, reading

_LINE = 60  # A list with more text than this, such as a genome's rules, gets a line for each item.


@register("brain-file")
class BrainFile(Format):
    """One individual's brain, with one named synapse on each line."""

    def save(self, thing: SavedBrain, path: Where, overwrite: bool) -> None:
        data = {
            "brain": to_plain(thing.brain, registered=True),
            "contents": to_plain(thing.contents, registered=True),
        }
        write_text(
            path, _layout(finite({**header("brain"), **data}, exact=True), 0) + "\n", overwrite
        )

    def load(self, path: Where, **policies: Any) -> SavedBrain:
        return load_brain(path, **policies)


@register("genome-file")
class GenomeFile(Format):
    """One genome, with one gene on each line."""

    def save(self, thing: Genome, path: Where, overwrite: bool) -> None:
        write_text(path, genome_text(thing), overwrite)


def genome_text(genome: Genome) -> str:
    """The contents of a genome's file."""
    data = {**header("genome"), "genome": to_plain(genome, registered=True)}
    return _layout(finite(data, exact=True), 0) + "\n"


def load_brain(
    path: Where, *, missing: float | str | None = None, extra: str = "refuse"
) -> SavedBrain:
    """Reads a brain file, for `populate(brain=...)`. See `SavedBrain` for the two policies."""
    data = _read(path, "brain", ("brain", "contents"))
    with reading(path):
        brain, contents = from_plain(data["brain"], Brain), dict(from_plain(data["contents"]))
    return SavedBrain(brain, contents, missing=missing, extra=extra)


def load_genome(path: Where) -> Any:
    """Reads a genome file."""
    data = _read(path, "genome", ("genome",))
    with reading(path):
        genome = expect(from_plain(data["genome"], Genome), Genome, "genome")
    if data["version"] == 1 and isinstance(genome, StrandGenome):  # It took any name.
        return genome.derive(genome.loci, genome.objects, genome.synapses, neurons(genome.loci))
    return genome


def _read(path: Where, kind: str, keys: Sequence[str]) -> Any:
    text = read_text(path)
    with reading(path):
        try:
            data = json.loads(text, object_pairs_hook=_no_repeats)
        except json.JSONDecodeError as error:
            if "alifekit" not in text:
                raise FileError(f"{path} is not an alifekit {kind} file.") from None
            cut = text.count("{") > text.count("}")
            advice = "It looks truncated." if cut else "Check the commas and quotes there."
            raise FileError(
                f"{path}, line {error.lineno}, column {error.colno}: this is not JSON "
                f"({error.msg}). {advice}"
            ) from None
        check_header(data, kind, path)
        for key in sorted(data.keys() - {"format", "version", *keys}):
            raise UnknownNameError(unknown("key", key, keys))
        for key in sorted(set(keys) - data.keys()):
            raise SetupError(f"The key {key!r} is missing.")
    return data


def _no_repeats(pairs: list[tuple[str, Any]]) -> Any:
    if len(mapping := dict(pairs)) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise SetupError(f"{twice!r} is there twice.")
    return restored(mapping)


def _layout(value: Any, depth: int, inline: bool = False) -> str:
    """JSON in which each item of the outer levels has a line, and a plugin in a list has one."""
    if isinstance(value, Mapping) and value and not inline:
        ends = "{}"
        items = [
            f"{json.dumps(key, ensure_ascii=False)}: {_layout(item, depth + 1)}"
            for key, item in value.items()
        ]
    elif isinstance(value, list) and any(isinstance(item, list | Mapping) for item in value):
        ends, items = "[]", [_layout(item, depth + 1, inline=True) for item in value]
    elif isinstance(value, list) and sum(len(x) for x in value if isinstance(x, str)) > _LINE:
        ends, items = "[]", [json.dumps(item, ensure_ascii=False) for item in value]
    else:
        return json.dumps(value, ensure_ascii=False)
    indent = "\n" + "  " * depth
    return ends[0] + ",".join(f"{indent}  {item}" for item in items) + indent + ends[1]
