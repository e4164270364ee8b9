"""The bucket brigade: how wealth passes between a classifier's rules."""

from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.core.interfaces import Learner, register, trait
from alifekit.core.state import Experience

_POOREST = 1e-4


@register("bucket-brigade")
@attrs.frozen
class BucketBrigade(Learner[Any]):
    """Each winning rule pays its bid to the rules that sold its messages, in equal parts.

    A signal is sold by the rule that posted it. Every other message counts as sold by the rule that
    acted in the tick before, so payment flows back along a chain of actions. The rules that acted
    share the tick's reward over `layout.reward_scale`.

    Args:
        bid: The share of its wealth that a rule pays.
        tax: The share of a payment that is lost on the way.
    """

    needs: ClassVar[frozenset[str]] = frozenset({"rule wealth"})
    bid: float = trait(0.1, "the share of its wealth that a rule pays", low=0, high=1)
    tax: float = trait(0.1, "the share of a payment that is lost", low=0, high=1)

    def learn(self, experience: Experience) -> None:
        brain, count = self.brain, len(experience)
        wealth, winners, sellers = map(brain.stored, ("wealth", "winners", "sellers"))
        heads, signals = len(brain.words.heads), len(brain.words.inputs)
        slots, rows = (winners >= 0).nonzero()
        rules, acted = winners[slots, rows], slots < heads
        bid, tax = (np.full(count, share).take(rows) for share in (self.bid, self.tax))
        bids = wealth[rules, rows] * bid
        messages = brain.stored("message")[:, rules, rows]
        bought = messages != brain.nothing
        leader = sellers[(sellers >= 0).argmax(axis=0), np.arange(count)]
        slot = heads + messages - signals
        is_signal = (slot >= heads) & (slot < len(sellers))
        paid = np.where(is_signal, sellers[slot * is_signal, rows], leader[rows])
        part, sale = (bought & (paid >= 0)).nonzero()
        payments = (bids * (1 - tax) / bought.sum(axis=0)).astype(np.float32)
        sharers = np.bincount(rows, acted, count).clip(1)
        reward = (experience.reward / self.layout.reward_scale / sharers)[rows] * acted
        wealth[rules, rows] = np.maximum(wealth[rules, rows] - bids + reward, _POOREST)
        np.add.at(wealth, (paid[part, sale], rows[sale]), payments[sale])
