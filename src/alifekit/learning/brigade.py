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
        rows, won, rules = np.arange(count), winners >= 0, np.maximum(winners, 0)
        acted = won & (np.arange(len(winners))[:, None] < heads)
        own, leader = wealth[rules, rows], sellers[(sellers >= 0).argmax(axis=0), rows]
        messages = [condition[rules, rows] for condition in brain.stored("message")]
        bought = [won & (message != brain.nothing) for message in messages]
        bids = own * self.bid
        payments = (bids * (1 - self.tax) / np.maximum(sum(bought), 1)).astype(np.float32)
        reward = experience.reward / self.layout.reward_scale / np.maximum(acted.sum(axis=0), 1)
        left = np.maximum(own - bids + reward * acted, _POOREST).astype(np.float32)
        owners, changes = [rules], [(left - own) * won]
        for message, is_bought in zip(messages, bought, strict=True):
            slot = heads + message - signals
            is_signal = (slot >= heads) & (slot < len(sellers))
            paid = np.where(is_signal, sellers[slot * is_signal, rows], leader)
            owners.append(np.maximum(paid, 0))
            changes.append(payments * (is_bought & (paid >= 0)))
        np.add.at(wealth, (np.concatenate(owners), rows), np.concatenate(changes))
