"""The table of a population's alleles that are Python objects."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import attrs
import numpy as np

from alifekit.core.state import Array, grown
from alifekit.genetics.strands.genes import BodyGene, Gene, NetworkGene
from alifekit.genetics.strands.panels import Sites

NUMBERS, _MOST_FORMS = 12, 256  # A form has at most so many numbers.
NO_FORM, OWN_TIE = -1, 0.5  # The second is added to a form whose class settles its own ties.


class Form(NamedTuple):
    """Alleles that differ only in some numbers, so that one trace can express them all."""

    example: Gene
    names: tuple[str, ...]


class Alleles:
    """Each allele keeps its number for as long as any strand has it.

    Attributes:
        genes: By number, each allele or None.
        forms: The forms that its alleles have had.
    """

    def __init__(self, has_forms: bool) -> None:
        self.genes: list[Any] = []
        self.forms: list[Form] = []
        self._has_forms, self._free, self.room = has_forms, list[int](), 256
        self._entries: dict[Hashable, tuple[int, int, float]] = {}
        self._equals: dict[Gene, int] = {}
        self._forms: dict[Hashable, int] = {}
        self._made, self.numbers = 0, np.zeros(NUMBERS)

    def __copy__(self) -> "Alleles":
        twin = Alleles(self._has_forms)
        vars(twin).update({k: x.copy() if hasattr(x, "copy") else x for k, x in vars(self).items()})
        return twin

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def entry(self, gene: Gene, key: Hashable = None) -> tuple[int, int, float]:
        """An allele's number, one that equal alleles share, and its form.

        It is added unless that very object, or another with the same `key`, is there.
        """
        if (found := self._entries.get(key := key or id(gene))) is None:
            number = self._free.pop() if self._free else len(self.genes)
            self.genes[number : number + 1], self._made = [gene], self._made + 1
            found = self._entries[key] = number, *self._sorted(gene, number)
        return found

    def keep_only(self, numbers: Array) -> None:
        """Forgets all other alleles."""
        kept = set(numbers.tolist())
        self._entries = {key: entry for key, entry in self._entries.items() if entry[0] in kept}
        equal = {entry[1] for entry in self._entries.values()}
        self._equals = {gene: one for gene, one in self._equals.items() if one in equal}
        self.genes = [gene if number in kept else None for number, gene in enumerate(self.genes)]
        self._free = [number for number, gene in enumerate(self.genes) if gene is None]

    def _sorted(self, gene: Gene, number: int) -> tuple[int, float]:
        if not (self._has_forms and attrs.has(cls := type(gene))):
            return self._made, NO_FORM
        values = {field.name: getattr(gene, field.name) for field in attrs.fields(cls)}
        names = (
            ()
            if isinstance(gene, NetworkGene | Sites)
            else (*filter(lambda k: _is_number(values[k]), values),)
        )
        others = [(k, type(x) if k in names else x) for k, x in values.items()]
        key = cls, gene.locus, *([] if isinstance(gene, BodyGene) else others)
        try:
            equal, form = self._equals.setdefault(gene, self._made), self._forms.get(key)
        except TypeError:  # It cannot be hashed.
            return self._made, NO_FORM
        if len(names) > NUMBERS or (form is None and len(self.forms) == _MOST_FORMS):
            return equal, NO_FORM
        if form is None:
            form = self._forms[key] = len(self.forms)
            self.forms.append(Form(gene, names))
        if len(self.numbers) <= number * NUMBERS:
            self.numbers = grown(self.numbers, 2 * number * NUMBERS)
        self.numbers[number * NUMBERS :][: len(names)] = [values[name] for name in names]
        return equal, form + OWN_TIE * (type(gene).tie is not Gene.tie)


def _is_number(value: Any) -> bool:
    return type(value) in (bool, float) or (type(value) is int and abs(value) < 2**31)
