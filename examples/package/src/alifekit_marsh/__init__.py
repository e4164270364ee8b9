"""An object, a gene, a lobe and a learner, which alifekit finds once this package is installed."""

import attrs
import numpy as np

import alifekit as ak


@ak.register("marsh-reed")
@attrs.frozen
class Reed(ak.ObjectType):
    """A tough plant that feeds a little, and stays."""

    food: float = ak.parameter(4.0, "satiation for a bite")

    def on_eat(self, event):
        event.actors.satiation += self.food


@ak.register("marsh-runt")
@attrs.frozen
class Runt(ak.Gene):
    """Its carrier is born hungry."""

    hunger: float = ak.parameter(50.0, "satiation missing at birth")

    def express(self, newborn):
        newborn.satiation -= self.hunger


@ak.register("marsh-winner")
@attrs.frozen
class Winner(ak.Lobe):
    """Only the neurons with the most input fire."""

    def activate(self, inputs, previous):
        return (inputs == inputs.max(axis=0)).astype(np.float32)


@ak.register("marsh-decay")
@attrs.frozen
class Decay(ak.LocalRule):
    """Every weight shrinks toward 0."""

    rate: float = ak.parameter(0.001, "the share lost in a tick", low=0, high=1)

    def delta(self, syn):
        return -self.rate * syn.weight
