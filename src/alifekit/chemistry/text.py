"""A chemistry from a few readable lines."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from alifekit.chemistry.genes import (
    DEATH,
    STAGE,
    ChemicalGene,
    ChemistryGene,
    EmitterGene,
    InstinctGene,
    ReactionGene,
    ReceptorGene,
    Sensor,
)
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.parameters import as_names, fields, rule_of

MAX_GENES = 1000
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_VERBS = re.compile(r"\s*(->|→|=>)\s*|\s+(emits|sets|begins|kills by|teaches)\s+", re.I)
_OPTIONS = {"from": "stage", "mutates": "mutation_rate"}
_OPTIONS |= {
    word: word.replace("-", "_")
    for word in "half-life start gain nominal digital reward times until".split()
    + "step rewires dominance fixed".split()
}
_FORMS = (
    "Write it like one of: 'chemical glucose', 'starch -> 2 glucose', 'age > 9 emits wear', "
    "'wear > 0.5 sets trait:q.rate', 'wear > 0.2 begins adult', 'wear > 0.9 kills by old age', "
    "'Vision.grass teaches eat'."
)


def chemical_genes(text: str, known: Iterable[str] = ()) -> tuple[ChemistryGene, ...]:
    """Reads a chemistry, with one gene on each line. The manual's page on chemistry has the forms.

    Args:
        text: The lines.
        known: Chemicals that it uses without declaring them. With any, it may use stages likewise.

    Raises:
        SetupError: With the line at fault.
    """
    text = text.replace("\ufeff", "").replace("≥", ">=").replace("≤", "<=")
    lines = [" ".join(line.partition("#")[0].split()) for line in text.splitlines()]
    if sum(map(bool, lines)) > MAX_GENES:
        raise SetupError(f"A chemistry can have at most {MAX_GENES:,} lines.")
    chemicals = {name.lower(): name for name in as_names(known)}
    complete, genes = not chemicals, dict[str, tuple[int, ChemistryGene]]()
    # Declarations are read first, so that they can stand anywhere.
    numbered = sorted(enumerate(lines, 1), key=lambda pair: not _declared(pair[1]))
    try:
        for number, line in numbered:
            for gene in _genes(line, chemicals) if line else ():
                if gene.locus in genes:
                    hint = "" if _declared(line) else " Give one a name, as in 'second: ...'."
                    raise SetupError(f"Line {genes[gene.locus][0]} has {gene.locus} too.{hint}")
                genes[gene.locus] = number, gene
        targets = (getattr(gene, "target", "") for _, gene in genes.values())
        stages = [target.removeprefix(STAGE) for target in targets if target.startswith(STAGE)]
        for number, gene in genes.values() if complete else ():  # noqa: B007
            for stage in {gene.stage, gene.until} - {None, *stages}:
                raise UnknownNameError(unknown("stage", stage, stages))
    except SetupError as error:
        raise type(error)(f"In line {number}, {lines[number - 1]!r}: {error}") from None
    return tuple(gene for _, gene in sorted(genes.values(), key=lambda pair: pair[0]))


def _declared(line: str) -> list[str]:
    found = re.match(r"chemicals?:?\s+([^,;]*)", line, re.I)
    return found[1].split() if found and not _VERBS.search(found[0]) else []


def _genes(line: str, chemicals: dict[str, str]) -> Iterator[ChemistryGene]:
    if re.search(r"\d,\d", line):
        raise SetupError("A comma starts an option. Write decimals with a point, as in 0.5.")
    statement, *options = map(str.strip, re.split("[,;]", line))
    if names := _declared(line):
        values = _options(ChemicalGene, options, chemicals)
        for name in names:
            yield ChemicalGene(chemicals.setdefault(name.lower(), name), **values)
        return
    label, statement = re.fullmatch(r"(?:([\w -]+):\s+)?(.*)", statement).groups("")  # type: ignore[union-attr]
    if len(parts := _VERBS.split(statement)) != 4:
        raise SetupError(_FORMS)
    left, verb, right = parts[0], (parts[2] or "->").lower(), " ".join(parts[3].split())
    cls: Any
    given: list[Any]
    if verb == "->":
        cls, given = ReactionGene, [_terms(side, chemicals) for side in (left, right)]
    elif verb == "teaches":
        cls, given = InstinctGene, [_terms(left, None), right]
    else:
        value, sign, threshold = re.fullmatch(r"(.*?)\s*(?:([<>]=?)\s*(.*))?", left).groups("")  # type: ignore[union-attr]
        if verb == "emits":
            cls, given = EmitterGene, [chemicals.get(value.lower(), value), _one(right, chemicals)]
        else:
            prefix = {"begins": STAGE, "kills by": DEATH}.get(verb, "")
            cls, given = ReceptorGene, [_one(value, chemicals), prefix + right]
        more = {"below": "<" in sign, "threshold": _float("The threshold", threshold or "0")}
    values = _options(cls, options, chemicals)
    if not issubclass(cls, Sensor):
        yield cls(*given, name=label.strip(), **values)
        return
    gene = cls(*given, name=label.strip(), **values, **more)
    exact = attrs.evolve(gene, inclusive="=" in sign)
    yield gene if gene.fires_at_threshold == exact.fires_at_threshold else exact


def _one(name: str, chemicals: dict[str, str]) -> str:
    if name.lower() not in chemicals:
        hint = unknown("chemical", name, chemicals.values())
        raise UnknownNameError(f"{hint} Each needs a line such as 'chemical glucose'.")
    return chemicals[name.lower()]


def _terms(side: str, chemicals: dict[str, str] | None) -> dict[str, float]:
    terms: dict[str, float] = {}
    for term in [] if side.strip().lower() in ("", "nothing") else side.split("+"):
        if not (found := re.fullmatch(rf"\s*(?:({_NUMBER})\s*\*?\s*)?([^\W\d].*?)\s*", term)):
            raise SetupError(f"{term.strip()!r} is not a name, or a number and a name.")
        name = found[2] if chemicals is None else _one(found[2], chemicals)
        terms[name] = terms.get(name, 0) + float(found[1] or 1)
    return terms


def _float(what: str, text: str) -> float:
    if not re.fullmatch(_NUMBER, text, re.I):
        raise SetupError(f"{what} must be a number, not {text!r}.")
    return float(text)


def _options(cls: type[Any], texts: list[str], chemicals: dict[str, str]) -> dict[str, Any]:
    known, values = {k: key for k, key in _OPTIONS.items() if key in fields(cls)}, {}
    for text in filter(None, texts):
        pattern = r"(half[-_ ]?life|[^\s=:]*)\s*[=:]?\s*(.*)"
        word, rest = re.fullmatch(pattern, text, re.I).groups()  # type: ignore[union-attr]
        if (word := re.sub("half.?life", "half-life", word.lower())) not in known:
            hint = " Between chemicals, put a space and no comma." * (cls is ChemicalGene)
            raise UnknownNameError(unknown("option", word, known) + hint)
        if (key := known[word]) in values:
            raise SetupError(f"{word} is given twice.")
        value: Any = " ".join(rest.split())
        if (rule := rule_of(fields(cls)[key])) is None:
            value = [_one(name, chemicals) for name in rest.split()]
        elif rule.type is bool:
            value = rule.parse(word, value) if value else True
        elif rule.type is not str:
            value = _float(word, value)
            value = int(value) if rule.type is int and value % 1 == 0 else value
        values[key] = value
    if values.get("fixed") and (
        idle := values.keys() & {"mutation_rate", "step", "rewires", "dominance"}
    ):
        raise SetupError(f"A fixed line is not inherited, so {min(idle)} cannot matter.")
    return values
