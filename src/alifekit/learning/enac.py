"""Episodic Natural Actor-Critic, over windows of ticks."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import attrs
import numpy as np

from alifekit.core.interfaces import Choice, Layout, parameter, register, trait
from alifekit.core.state import Array, Column, Experience, rows_where, some
from alifekit.learning.synaptic import SynapticLearner
from alifekit.neurons.wiring import Connection


def natural_gradient(psi: Array, returns: Array, ridge: float) -> tuple[Array, Array]:
    """Solves `psi @ w + J ≈ returns` by least squares, for many creatures at once.

    Args:
        psi: Each episode's summed gradient of the log-policy, `(n, episodes, weights)`.
        returns: Each episode's summed reward, `(n, episodes)`.
        ridge: The penalty on `w`, as a share of the mean squared length of the centred `psi`. It
            makes the solution unique when there are fewer episodes than weights.

    Returns:
        The natural gradient `w`, `(n, weights)`, and the baseline `J`, `(n,)`.
    """
    psi, returns = np.array(psi, np.float64, order="C"), np.asarray(returns, np.float64)
    mean_psi, mean_return = psi.mean(axis=1), returns.mean(axis=1)
    psi -= mean_psi[:, None]
    # The system in episodes has the same solution as that in weights, and stays small in any brain.
    gram = psi @ psi.transpose(0, 2, 1)
    diagonal = np.einsum("nkk->nk", gram)
    diagonal += ridge * diagonal.mean(axis=1, keepdims=True) + 1e-12
    mix = np.linalg.solve(gram, (returns - mean_return[:, None])[..., None])[..., 0]
    gradient = np.einsum("nk,nkw->nw", mix, psi)
    return gradient, mean_return - np.einsum("nw,nw->n", mean_psi, gradient)


@register("enac")
@attrs.frozen
class ENAC(SynapticLearner):
    """Follows the natural policy gradient. Each window of ticks counts as an episode.

    After every `episodes` windows, and at death, it regresses their rewards on their summed
    log-policy gradients, steps along the solution and forgets them. So a tick costs the same at
    any age. It trains the connections into the output lobes, and takes those lobes to be linear.

    Args:
        rate: The step along the natural gradient.
        decay: The share of a weight that is lost at a step, as far as those episodes have tested
            it. Without it the policy soon becomes certain, stops exploring, and so stops learning.
        window: The ticks in an episode.
        episodes: The episodes in a regression.
        ridge: See `natural_gradient`.
    """

    needs: ClassVar[frozenset[str]] = frozenset({"synapses", "gradients"})

    rate: float = trait(2.5, "the step size", low=0)
    decay: float = trait(0.005, "the share of a tested weight lost at a step", low=0, high=1)
    window: int = parameter(3, "ticks in an episode", low=1)
    episodes: int = parameter(12, "episodes in a regression", low=2, high=1000)
    ridge: float = parameter(1.0, "regularisation of the regression", low=1e-9)

    def can_train(self, connection: Connection) -> bool:
        return connection.target.head is not None

    def objection(self) -> str | None:
        for link in self.trained:
            softmax = isinstance(link.target.head, Choice) and self.brain.choice == "softmax"
            if not softmax and not self.brain.noisy:
                return (
                    f"the output {link.target.name!r} does not explore. Give the brain noise, "
                    "as in NetworkBrain(noise=0.3), or a softmax choice"
                )
        return super().objection()

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        columns = {"ticks": Column(0), "returns": Column(0.0, shape=self.episodes)}
        columns["return_now"] = Column(0.0)
        for link in self.trained:
            columns[f"now:{link.key}"] = Column(0.0, shape=link.axes)
            columns[f"psi:{link.key}"] = Column(0.0, shape=(self.episodes, *link.axes))
        return columns

    def learn(self, experience: Experience) -> None:
        brain, own = self.brain, self.stored
        scores = {head: brain.score(head) for head in self._heads}
        for link in self.trained:
            post, pre = link.spread(scores[link.target.name], brain.pre(link))
            now, mask = own(f"now:{link.key}"), brain.mask(link)
            now += post * pre if mask is None else post * pre * mask
        earned, ticks, terminal = own("return_now"), own("ticks"), experience.terminal
        earned += own("reward") / self.layout.reward_scale
        ticks += 1
        if (rows := rows_where((ticks % self.window == 0) | terminal)) is None:
            return
        slots = (ticks[rows] - 1) // self.window
        own("returns")[slots, rows], earned[rows] = earned[rows], 0
        for link in self.trained:
            now = own(f"now:{link.key}")
            np.moveaxis(own(f"psi:{link.key}"), 0, -2)[..., slots, rows] = now[..., rows]
            now[..., rows] = 0
        ending = (slots == self.episodes - 1) | terminal[rows]
        for last in np.unique(slots[ending]).tolist() if some(ending) else ():
            self._step(experience, rows[ending & (slots == last)], last + 1)

    @cached_property
    def _heads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(link.target.name for link in self.trained))

    def _step(self, experience: Experience, rows: Array, episodes: int) -> None:
        own, creatures = self.stored, experience.creatures[rows]
        blocks = [own(f"psi:{link.key}")[:episodes, ..., rows] for link in self.trained]
        psi = np.concatenate([block.reshape(episodes, -1, len(rows)) for block in blocks], axis=1)
        olds = [self.brain.weights(link)[..., rows].reshape(-1, len(rows)) for link in self.trained]
        # Decay goes through the regression, or it would wear away what is learned of rare things.
        pull = np.einsum("kwn,wn->kn", psi, np.concatenate(olds), dtype=float)
        rate, decay = self.trait("rate", creatures), self.trait("decay", creatures)
        targets = rate * own("returns")[:episodes, rows] - decay * pull
        steps = natural_gradient(psi.transpose(2, 0, 1), targets.T, self.ridge)[0].T
        for link, block, old in zip(self.trained, blocks, olds, strict=True):
            change, steps = steps[: len(old)].reshape(block.shape[1:]), steps[len(old) :]
            self.brain.weights(link)[..., rows] += change * link.plan.plasticity
        own("ticks")[rows] = 0
