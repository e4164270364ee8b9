"""One individual's network as named weights, and named weights back into creatures."""

import math
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from alifekit.core.engine import mount_of
from alifekit.core.errors import SetupError, unknown
from alifekit.core.interfaces import SavedBrain
from alifekit.core.state import Array, Creatures, Individual
from alifekit.neurons.sparse import named_sources

if TYPE_CHECKING:
    from alifekit.brains.networks.network import NetworkBrain


def export(brain: "NetworkBrain", individual: Individual) -> SavedBrain:
    """The network that this individual has, without the room for others' alleles."""
    row, view = individual.row, brain.view(individual)
    variants = brain.stored("variant")[:, row]
    lobes, state = [], {}
    for layer in brain.wiring.layers.values():
        if (variant := variants[layer.index]) >= 0:
            plan, lobe, _ = layer.variants[variant]
            lobes.append(attrs.evolve(plan.structure, lobe=individual.own_copy(lobe)))
            for name in mount_of(lobe).columns():
                state[f"{layer.name}:{name}"] = lobe.stored(name)[..., row].tolist()
    connections, sparse = [], []
    sizes = {name: len(neurons) for name, neurons in view.activations.items()}
    for link in brain.wiring.connections:
        mask, to, source = (
            brain.mask(link),
            sizes.get(link.target.name),
            sizes.get(link.source.name),
        )
        if mask is None or mask[..., row].any():
            connections.append(link.plan.structure)
            if mask is not None and mask[..., row].sum() < (to or 0) * (source or 0) ** link.full:
                sparse.append(link.name)
    alone = attrs.evolve(
        individual.own_copy(brain), lobes=lobes, connections=connections, varied=sparse
    )
    # The shortest decimal that reads back as the same float32.
    weights = {name: float(str(np.float32(weight))) for name, weight in view.weights.items()}
    return SavedBrain(alone, weights | state)


def imprint(brain: "NetworkBrain", creatures: Creatures, saved: SavedBrain) -> None:
    """Writes saved weights into creatures. If anything is refused, nothing is written.

    In a connection that the saved brain lists as `varied`, a synapse without a weight is absent.
    """
    if not isinstance(saved.brain, type(brain)):
        raise SetupError(f"A saved {type(saved.brain).__name__} does not fit a network.")
    rows, sparse = creatures.rows, saved.brain.varied
    links = brain.wiring.connections
    chosen = {link: named_sources(link, saved.contents) for link in links if link.sparse}
    names = {link: [f"{a}->{b}" for a, b in link.pairs(chosen.get(link))] for link in links}
    present, optional = [], set()
    for link, group in names.items():
        mask = brain.mask(link)
        if link.name in sparse:
            optional.update(group)
        if mask is None or link.name in sparse or not len(rows):
            present += group
        else:
            present += compress(group, mask[..., rows].reshape(len(group), -1).max(axis=1))
    weights, state = _matched(saved, present, optional), _lobe_state(brain, rows, saved)
    for link, group in names.items():
        values = np.array([weights.get(name, np.nan) for name in group], np.float32)
        values, stored, mask = values.reshape(*link.shape, 1), brain.weights(link), brain.mask(link)
        if link.name in sparse and mask is not None:
            mask[..., rows] = ~np.isnan(values)
        new = np.where(np.isnan(values), 0 if link.name in sparse else stored[..., rows], values)
        stored[..., rows] = new if mask is None else new * mask[..., rows]
    for column, values in (*state, *((brain.sources(k), ours) for k, ours in chosen.items())):
        column[..., rows] = values[..., None]


def _is_lobe_state(name: str) -> bool:
    return "->" not in name and ":" in name


def _lobe_state(brain: "NetworkBrain", rows: Array, saved: SavedBrain) -> list[tuple[Array, Array]]:
    """Pairs the lobes' own columns with the values saved for them as `"Lobe:column"`."""
    given, pairs = {k: v for k, v in saved.contents.items() if _is_lobe_state(k)}, []
    for layer in brain.wiring.layers.values():
        for number, (_, lobe, _) in enumerate(layer.variants):
            if len(rows) and number not in brain.stored("variant")[layer.index, rows]:
                continue
            for name, column in mount_of(lobe).columns().items():
                if (key := f"{layer.name}:{name}") in given:
                    values = np.array(given.pop(key), column.storage)
                    if values.shape != column.sizes:
                        raise SetupError(f"The saved {key} must have shape {column.sizes}.")
                    pairs.append((lobe.stored(name), values))
                elif saved.missing is None:
                    raise SetupError(
                        f"The saved brain lacks {key}. To leave it, use missing='keep'."
                    )
    if given and saved.extra == "refuse":
        raise SetupError(f"This body has no {min(given)}. To drop it, use extra='ignore'.")
    return pairs


def _matched(saved: SavedBrain, present: list[str], optional: set[str]) -> dict[str, Any]:
    """The saved weights under the body's own spelling of each name."""
    exact, weights = set(present), {}
    spellings = {_loose(name): name for name in present}
    for given, weight in saved.contents.items():
        if _is_lobe_state(given):
            continue
        usable = isinstance(weight, Real) and not isinstance(weight, bool)
        if not (usable and math.isfinite(weight) and abs(weight) < 1e38):
            raise SetupError(f"The weight of {given} must be a finite number, not {weight!r}.")
        name = given if given in exact else spellings.get(_loose(given))
        if name in weights:
            raise SetupError(f"The saved brain has {name} twice.")
        if name is not None:
            weights[name] = weight
        elif saved.extra == "refuse":
            raise SetupError(
                f"The saved brain does not fit this body. {unknown('synapse', given, present)} "
                "Add its kind to the world first, or drop such synapses with extra='ignore'."
            )
    lacking = [name for name in present if name not in weights and name not in optional]
    if lacking and saved.missing is None:
        raise SetupError(
            f"The saved brain has no weight for {lacking[0]}, one of {len(lacking)} that this body "
            "needs. Say what they get: missing=0.0, or missing='keep'."
        )
    return weights if saved.missing == "keep" else dict.fromkeys(lacking, saved.missing) | weights


def _loose(name: str) -> str:
    return "".join(name.casefold().split())
