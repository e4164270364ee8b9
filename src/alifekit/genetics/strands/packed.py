"""Expression as it compiles, from packed strands. `expression.py` has the NumPy form."""

from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.brains.networks.development import starting_weight
from alifekit.brains.networks.network import NetworkBrain
from alifekit.core.primitives import FallBack, loop, numpy_only, tracer
from alifekit.core.state import Array
from alifekit.genetics.strands.alleles import NUMBERS, Form
from alifekit.genetics.strands.genes import BodyGene, Gene, NetworkGene
from alifekit.genetics.strands.loci import DOMINANCE, HIGH, LOW, WIDTH
from alifekit.genetics.strands.packing import FIELDS, OBJECT, SORT, TRAIT, WORD
from alifekit.genetics.strands.panels import Disorders, Markers, Sites
from alifekit.genetics.strands.polygenes import FEW, Polygenes
from alifekit.genetics.strands.traits import set_trait

if TYPE_CHECKING:
    from alifekit.genetics.strands.store import StrandStore

_NOTHING, _A_TRAIT = -2, -3  # In place of a form.


def express(store: "StrandStore", encoding: Any, slots: Array, newborn: Any) -> None:
    """Builds the newborn, if all their alleles have forms that were known when this was traced."""
    if tracer() is None:
        raise FallBack
    packing, forms = store.packing, dict[str, dict[int, Form]]()
    for number, form in enumerate(store.alleles.forms):
        if not form.example.is_open:
            forms.setdefault(form.example.locus, {})[number] = form
    for order in (style.loci.genes for style in packing.styles):
        if list(order) != [locus for locus in packing.loci.genes if locus in order]:
            numpy_only("its strains have their genes in different orders")
    plan, shown = [], list[str]()
    for locus in packing.loci.genes:
        own = forms.get(locus, {})
        is_network = any(isinstance(one.example, NetworkGene) for one in own.values())
        if is_network and (len(own) > 1 or locus in store.traits):
            numpy_only("its networks differ in their lobes or connections")
        plan.append((packing.records[locus], *((-1, *own) if is_network else (len(shown), -1))))
        shown += [locus] * (not is_network)
    given = np.array(plan, np.int64).reshape(-1, 3), len(shown), store.records, store.expressed
    values, found = _dominant(slots, *given, encoding.rng)
    if encoding.network is not None:
        plans = [x.example for k in packing.loci.genes if k not in shown for x in forms[k].values()]
        _build_network(store, encoding.network, plans, slots, newborn)
    for row, locus in enumerate(shown):
        is_known = found[row] == _NOTHING
        if locus in store.traits:
            is_known = is_known | (carries := found[row] == _A_TRAIT)
            set_trait(newborn[carries], locus, values[row][carries])
        for number, form in forms.get(locus, {}).items():
            is_known = is_known | (carries := found[row] == number)
            if isinstance(form.example, Sites):
                _express_sites(store, form.example, slots[carries], newborn[carries])
                break  # NumPy would draw for the carriers of all forms at once.
            if not isinstance(form.example, BodyGene):
                _express_form(store, form, values[row][carries], newborn[carries])
        is_known.all()  # As a guard.


def _express_form(store: "StrandStore", form: Form, alleles: Array, newborn: Any) -> None:
    gene, firsts = form.example, alleles.astype(np.int64) * NUMBERS
    if type(gene).express_all.__func__ is not Gene.express_all.__func__:  # type: ignore[attr-defined]
        numpy_only(f"a {type(gene).__name__} has its own express_all")
    numbers = {
        name: store.numbers.take(firsts + place).astype(type(getattr(gene, name)))
        for place, name in enumerate(form.names)
    }
    tracer().call_with_own(gene, numbers, "express", newborn)


def _express_sites(store: "StrandStore", gene: Any, slots: Array, newborn: Any) -> None:
    sites = store.packing.sites[gene.locus]
    if type(gene) is Disorders:
        mask = np.zeros(store.packing.sizes[1] * WORD, bool)
        mask[sites] = True
        words = np.packbits(mask, bitorder="little").view(np.uint32)
        gene.afflict(newborn, _homozygous(slots, words, store.bits), gene.hazard)
    elif type(gene) is Polygenes:
        is_run = bool((np.diff(sites) == 1).all())
        given = sites.astype(np.uint32), is_run, np.float32(gene.dominance_ratio), store.effects
        gene.develop(newborn, _summed(slots, *given), gene.mean, gene.noise)
    elif type(gene) is not Markers:
        numpy_only(f"a {type(gene).__name__} is a panel of a class of its own")


def _build_network(
    store: "StrandStore", brain: NetworkBrain, plans: Any, slots: Array, newborn: Any
) -> None:
    blueprint, records = brain.blueprint(plans), np.full(brain.wiring.synapses, -1)
    for locus in store.packing.loci.synapses:
        records[[*brain.wiring.find(*locus.split("->"))]] = store.packing.records[locus]
    for link, defaults, weights in blueprint.begin(newborn):
        _draw_weights(
            newborn.rows, slots, records[link.span], defaults, store.records, brain.rng, weights
        )


def _rows(slots: Any, plan: Any, shown: int, *_: Any) -> tuple[Any, tuple[int]]:
    return float, (max(shown, 1),)


@loop(results={"values": _rows, "forms": _rows}, borrows="expressed", checked=False)
def _dominant(
    slots: Array,
    plan: Array,
    shown: int,
    records: Array,
    expressed: Array,
    rng: Any,
    values: Array,
    forms: Array,
) -> bool:
    """Finds the allele that is expressed at each locus, and notes it in `expressed`.

    A row of the `plan` is a record, its row in the results, and, if that is -1, its only form.
    """
    for one, slot in enumerate(slots):
        for locus in range(len(plan)):
            first = records[slot, 0, plan[locus, 0] * FIELDS :]
            second = records[slot, records.shape[1] - 1, plan[locus, 0] * FIELDS :]
            if not first[SORT] > 0 or second[DOMINANCE] > first[DOMINANCE]:
                first = second
            value = first[LOW]
            if second[DOMINANCE] == first[DOMINANCE]:
                if first[SORT] == second[SORT] == TRAIT:
                    value = value if value == second[LOW] else (value + second[LOW]) / 2
                elif first[SORT] != second[SORT] or first[HIGH] != second[HIGH]:
                    is_plain = (
                        first[WIDTH] == int(first[WIDTH]) and min(first[WIDTH], second[WIDTH]) >= 0
                    )
                    if first[SORT] != OBJECT or second[SORT] != OBJECT or not is_plain:
                        return True
                    first = first if rng.random() < 0.5 else second
                    value = first[LOW]
            form = (
                _A_TRAIT
                if first[SORT] == TRAIT
                else int(first[WIDTH])
                if first[SORT] > 0
                else _NOTHING
            )
            expressed[slot, locus] = int(value) if first[SORT] == OBJECT else -1
            if plan[locus, 1] >= 0:
                values[plan[locus, 1], one] = value if first[SORT] > 0 else 0
                forms[plan[locus, 1], one] = form
            elif form != plan[locus, 2]:
                return True
    return False


@loop(changes="weights", checked=False)
def _draw_weights(
    rows: Array,
    slots: Array,
    genes: Array,
    defaults: Array,
    records: Array,
    rng: Any,
    weights: Array,
) -> None:
    """Each synapse's range is that of its dominant allele, or their mean, or else the default."""
    last = records.shape[1] - 1
    for synapse, gene in enumerate(genes):
        for one, slot in enumerate(slots):
            low, high = defaults[0, synapse], defaults[1, synapse]
            if gene >= 0:
                first = records[slot, 0, gene * FIELDS :]
                second = records[slot, last, gene * FIELDS :]
                if first[DOMINANCE] == second[DOMINANCE]:
                    low = np.float32((first[LOW] + second[LOW]) / 2)
                    high = np.float32((first[HIGH] + second[HIGH]) / 2)
                elif second[SORT] > 0 and not first[DOMINANCE] > second[DOMINANCE]:
                    low, high = np.float32(second[LOW]), np.float32(second[HIGH])
                elif first[SORT] > 0:
                    low, high = np.float32(first[LOW]), np.float32(first[HIGH])
            weights[synapse, rows[one]] = (
                starting_weight(np.float32(rng.random()), low, high) * defaults[2, synapse]
            )


@loop(results={"counts": int}, checked=False)
def _homozygous(slots: Array, words: Array, bits: Array, counts: Array) -> None:
    """Counts the sites among some bits that have the allele 1 on all strands."""
    for one, slot in enumerate(slots):
        counts[one] = 0
        for word in range(len(words)):
            both = np.int64(bits[slot, 0, word] & bits[slot, bits.shape[1] - 1, word] & words[word])
            while both:
                both, counts[one] = both & (both - 1), counts[one] + 1


@loop(
    results={"totals": float},
    work={"values": (np.float32, lambda _, sites, *others: len(sites))},
    checked=False,
)
def _summed(
    slots: Array,
    sites: Array,
    is_run: bool,
    ratio: float,
    effects: Array,
    totals: Array,
    values: Array,
) -> None:
    """The loop of `Polygenes.tie`, and of the sum in its `express_all`."""
    half, count = np.float32(0.5), np.uint64(len(sites))
    for one, slot in enumerate(slots):
        ours, theirs = effects[slot, 0], effects[slot, effects.shape[1] - 1]
        if is_run:
            ours, theirs = ours[sites[0] :], theirs[sites[0] :]
            for site in range(count):
                a, b = ours[site], theirs[site]
                values[site] = (a + b + ratio * abs(a - b)) * half
        else:
            for site in range(count):
                a, b = ours[sites[site]], theirs[sites[site]]
                values[site] = (a + b + ratio * abs(a - b)) * half
        left, total = count, 0.0
        while left > FEW:
            pairs = left >> np.uint64(1)
            left -= pairs
            upper = values[left:]
            for site in range(pairs):
                values[site] += upper[site]
        for site in range(left):
            total += values[site]
        totals[one] = total
