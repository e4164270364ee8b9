"""One individual's network as named weights, and named weights back into creatures."""

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from alifekit.core.errors import SetupError, unknown
from alifekit.core.individual import Individual
from alifekit.core.population import Creatures
from alifekit.core.saved import SavedBrain

if TYPE_CHECKING:
    from alifekit.brains.network import NetworkBrain


def export(brain: "NetworkBrain", individual: Individual) -> SavedBrain:
    """The network that this individual has, without the room for others' alleles."""
    row, view = individual.row, brain.view(individual)
    variants = brain.stored("variant")[:, row]
    lobes = []
    for layer in brain.wiring.layers.values():
        if (variant := variants[layer.index]) >= 0:
            plan, lobe, _ = layer.variants[variant]
            lobes.append(attrs.evolve(plan.structure, lobe=individual.own_copy(lobe)))
    connections = [
        link.plan.structure
        for link in brain.wiring.connections
        if (mask := brain.mask(link)) is None or mask[..., row].any()
    ]
    alone = attrs.evolve(
        individual.own_copy(brain), lobes=lobes, connections=connections, varied=()
    )
    # The shortest decimal that reads back as the same float32.
    return SavedBrain(alone, {name: float(str(np.float32(w))) for name, w in view.weights.items()})


def imprint(brain: "NetworkBrain", creatures: Creatures, saved: SavedBrain) -> None:
    """Writes saved weights into creatures. If anything is refused, nothing is written."""
    if not isinstance(saved.brain, type(brain)):
        raise SetupError(f"A saved {type(saved.brain).__name__} does not fit a network.")
    links, rows = brain.wiring.connections, creatures.rows
    names = [[f"{source}->{target}" for source, target in link.pairs()] for link in links]
    masks = [brain.mask(link) for link in links]
    present = [
        name
        for group, mask in zip(names, masks, strict=True)
        for index, name in enumerate(group)
        if mask is None or not len(rows) or mask[..., rows].reshape(len(group), -1)[index].any()
    ]
    weights = _matched(saved, present)
    for link, group, mask in zip(links, names, masks, strict=True):
        values = np.array([weights.get(name, np.nan) for name in group], np.float32)
        values, stored = values.reshape(*link.shape, 1), brain.weights(link)
        new = np.where(np.isnan(values), stored[..., rows], values)
        stored[..., rows] = new if mask is None else new * mask[..., rows]


def _matched(saved: SavedBrain, present: list[str]) -> dict[str, Any]:
    """The saved weights under the body's own spelling of each name."""
    exact, weights = set(present), {}
    spellings = {_loose(name): name for name in present}
    for given, weight in saved.contents.items():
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
    lacking = [name for name in present if name not in weights]
    if lacking and saved.missing is None:
        raise SetupError(
            f"The saved brain has no weight for {lacking[0]}, one of {len(lacking)} that this body "
            "needs. Say what they get: missing=0.0, or missing='keep'."
        )
    return weights if saved.missing == "keep" else dict.fromkeys(lacking, saved.missing) | weights


def _loose(name: str) -> str:
    return "".join(name.casefold().split())
