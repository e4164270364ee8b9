"""Small worlds in which to try each kind of plugin."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import Any

import attrs

import alifekit as ak
from alifekit.scenarios import bacteria, garden

Host = Callable[[int], ak.World]

REPLICAS, _CREATURES = 3, 4
_PARTS = (ak.Drive, ak.Sense, ak.Action, ak.LifeCycle)
_HOSTED = (*_PARTS, ak.Aim, ak.ObjectType, ak.Creature, ak.Brain, ak.Lobe, ak.Learner, ak.Gene)


def host_for(plugin: Any) -> Host | None:
    """A function from a seed to a world with the plugin in it, or None if it is only data."""
    if isinstance(plugin, ak.Scenario):
        several = {"replicas": REPLICAS} if "replicas" in plugin.settable() else {}
        return plugin.with_parameters(**several).build
    if isinstance(plugin, (*_HOSTED, ak.Genome, ak.Process, ak.World)):
        return partial(_build, plugin)
    return None


def _build(plugin: Any, seed: int) -> ak.World:
    parts = plugin.parts().values() if isinstance(plugin, ak.Creature) else [plugin]
    world: ak.World = ak.GridWorld((5, 5), seed=seed, replicas=REPLICAS)
    if isinstance(plugin, ak.World):
        world = attrs.evolve(plugin, seed=seed, replicas=REPLICAS)
    elif any(getattr(part, "needs_cells", None) is False for part in parts):
        world = ak.PlaneWorld((5, 5), seed=seed, replicas=REPLICAS)
    if isinstance(plugin, ak.ObjectType):
        world.scatter(plugin, count=8)
    body = _body(plugin, _furnish(world, plugin))
    mind = _mind(plugin, body)
    world.populate(body, count=min(_CREATURES, world.space.room(True).min()), **mind)
    if isinstance(plugin, ak.Process):
        world.add_process(plugin)
    return world


def _furnish(world: ak.World, plugin: Any) -> ak.Creature:
    """Adds some things, and returns a body that can live among them and breeds fast."""
    life = ak.Mating(max_age=25, maturity=5, threshold=0, cost=0)
    if not world.space.has_cells:
        world.scatter(bacteria.Crumb(), count=4, name="food")
        swim, sight = ak.Swim(ak.Within("food")), ak.Sight(("food",))
        return ak.Creature(
            drives=(ak.Count("eaten"), ak.Need("satiation")),
            senses=(sight,),
            actions=(swim,),
            life=ak.Replace(),
        )
    for thing in (garden.Grass(), garden.Ball(), garden.Rock()):
        if type(thing) is not type(plugin):
            world.scatter(thing, density=0.08)
    return garden.Grazer(life=life)


def _body(plugin: Any, body: ak.Creature) -> ak.Creature:
    if isinstance(plugin, _PARTS):
        return body.with_parts(plugin)
    if isinstance(plugin, ak.Aim):
        return body.with_parts(ak.Interact("touch", plugin))
    if isinstance(plugin, ak.ObjectType):
        verbs = [name[3:] for name in dir(plugin) if name.startswith("on_")]
        # One that is nearly a usual action is left to be refused as a slip.
        new = [verb for verb in verbs if not get_close_matches(verb, body.parts(), cutoff=0.66)]
        return body.with_parts(*map(ak.Interact, new))
    return plugin if isinstance(plugin, ak.Creature) else body


def _mind(plugin: Any, body: ak.Creature) -> dict[str, Any]:
    if isinstance(plugin, ak.Brain):
        return {"brain": plugin}
    if isinstance(plugin, ak.Genome):
        return {"genome": plugin}
    if isinstance(plugin, ak.Learner):
        fits = plugin.needs <= ak.NetworkBrain.offers
        return {"learners": [plugin], "brain": None if fits else ak.ClassifierBrain()}
    if isinstance(plugin, ak.Gene):
        return {"genome": garden.genome().with_genes(plugin)}
    if isinstance(plugin, ak.Lobe):
        links = ak.ConnectionGene("Vision", "Tried", -1, 1), ak.ConnectionGene("Tried", "Action")
        return {"genome": garden.genome().with_genes(ak.LobeGene("Tried", plugin, size=3), *links)}
    return {"brain": ak.RandomBrain()}
