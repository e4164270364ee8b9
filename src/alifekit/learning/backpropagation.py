"""Offline training of one individual's feed-forward network, by backpropagation."""

from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Choice, Plugin, overrides, parameter, register
from alifekit.core.state import Array, Individual, one_hot, traits_of
from alifekit.learning.demonstrations import Samples
from alifekit.neurons.lobes import Lobe
from alifekit.neurons.wiring import Connection, Layer

Weights = dict[Connection, Array]


class Fit(NamedTuple):
    """The loss before training and after each epoch, and the epoch whose weights were kept."""

    training: list[float]
    validation: list[float]
    best_epoch: int


class Gradients:
    """One individual's network as a function of its weights, with samples in place of creatures.

    The loss is half the squared error of the output lobes, averaged over the samples. The target of
    a `Choice` is 1 for the option taken and 0 for the others.
    """

    def __init__(self, individual: Individual) -> None:
        self._individual, row = individual, individual.row
        brain = self._brain = individual.brain.plugin
        self._layers: list[Layer] = brain.wiring.before_choice
        variants, silenced = brain.stored("variant")[:, row], brain.stored("silenced")[:, row]
        self._lobes: dict[Layer, tuple[Lobe, int]] = {
            layer: layer.variants[variants[layer.index]][1:]
            for layer in self._layers
            if variants[layer.index] >= 0 and not silenced[layer.index]
        }
        self.weights: Weights = {}
        self._masks: Weights = {}
        for link in (link for layer in self._lobes for link in layer.incoming):
            mask = np.ones(link.shape) if (stored := brain.mask(link)) is None else stored[..., row]
            if not mask.any():
                continue
            if link.sparse:
                raise SetupError(f"Backpropagation cannot train {link.name}, which is sparse.")
            if link.plan.delay:
                raise SetupError(f"Backpropagation cannot train through the delay of {link.name}.")
            self.weights[link] = brain.weights(link)[..., row].astype(np.float64)
            self._masks[link] = mask * link.plastic
        for layer, (lobe, _) in self._lobes.items():
            if not overrides(lobe, "slope", Lobe):
                raise SetupError(
                    f"Backpropagation cannot train the lobe {layer.name}: {type(lobe).__name__} "
                    "has no slope method."
                )

    def __call__(self, samples: Samples) -> tuple[float, Weights]:
        """The loss, and its gradient by each connection's weights."""
        with traits_of(self._individual.batch()):
            return self._backward(samples, *self._forward(samples))

    def store(self) -> None:
        """Writes `weights` into the individual."""
        for link, values in self.weights.items():
            self._brain.weights(link)[..., self._individual.row] = values

    def _forward(self, samples: Samples) -> tuple[dict[Layer, Array], dict[Layer, Array]]:
        totals: dict[Layer, Array] = {}
        outputs: dict[Layer, Array] = {}
        for layer in self._layers:
            total = totals[layer] = np.zeros((len(layer.neurons), len(samples)))
            if layer.sense:
                total += samples.inputs[layer.sense]
            for link in layer.incoming:
                if (weights := self.weights.get(link)) is not None:
                    pre = outputs[link.source]
                    total += (
                        np.einsum("tf,fn->tn", weights, pre)
                        if link.full
                        else weights[:, None] * pre
                    )
            outputs[layer] = np.zeros_like(total)
            if layer in self._lobes:
                lobe, size = self._lobes[layer]
                outputs[layer][:size] = lobe.activate(
                    total[:size].copy(), np.zeros_like(total[:size])
                )
        return totals, outputs

    def _backward(
        self, samples: Samples, totals: dict[Layer, Array], outputs: dict[Layer, Array]
    ) -> tuple[float, Weights]:
        loss, gradients = 0.0, {}
        errors = {layer: np.zeros_like(values) for layer, values in outputs.items()}
        for layer, (lobe, size) in reversed(self._lobes.items()):
            error = errors[layer]
            if layer.head is not None:
                wanted = samples.outputs[layer.name]
                miss = outputs[layer] - (
                    one_hot(wanted, size) if isinstance(layer.head, Choice) else wanted
                )
                loss += float((miss * miss).sum()) / (2 * len(samples))
                error += miss / len(samples)
            error[:size] *= lobe.slope(totals[layer][:size], outputs[layer][:size])
            for link in (link for link in layer.incoming if link in self.weights):
                pre, weights = outputs[link.source], self.weights[link]
                # einsum, unlike BLAS, gives the same bits with any number of threads.
                product = np.einsum("tn,fn->tf" if link.full else "tn,tn->t", error, pre)
                gradients[link] = product * self._masks[link]
                errors[link.source] += np.einsum(
                    "tf,tn->fn" if link.full else "t,tn->tn", weights, error
                )
        return loss, gradients


@register("backpropagation")
@attrs.frozen
class Backpropagation(Plugin):
    """What `brain.fit` runs: Adam on small batches, keeping the epoch that validates best.

    Args:
        epochs: The most passes over the training samples.
        rate: Adam's step size.
        batch: The samples in one step.
        validation: The share of lives held out. Whole lives, since their steps are alike.
        patience: It stops after this many epochs without a better validation loss.
        seed: Fixes the split and the order.
    """

    interface: ClassVar[str] = "trainer"
    epochs: int = parameter(40, low=1)
    rate: float = parameter(0.02, low=0)
    batch: int = parameter(256, low=1)
    validation: float = parameter(0.2, low=0.01, high=0.9)
    patience: int = parameter(5, low=1)
    seed: int = parameter(0, low=0)

    def fit(self, individual: Individual, samples: Samples) -> Fit:
        """Trains one individual's plastic connections in place."""
        if len(samples) < 2:
            raise SetupError(f"Training needs at least 2 samples, not {len(samples)}.")
        samples = samples.aligned(individual.population.layout)
        network, rng = Gradients(individual), np.random.default_rng(self.seed)
        lives = np.unique(samples.id)
        groups = samples.id if len(lives) > 1 else np.arange(len(samples))
        lives = rng.permutation(np.unique(groups))
        held = np.isin(
            groups, lives[: min(max(round(self.validation * len(lives)), 1), len(lives) - 1)]
        )
        training, validation = samples[~held], samples[held]
        losses = [network(training)[0]], [network(validation)[0]]
        best, best_epoch, steps = dict(network.weights), 0, 0
        moments: dict[Connection, Any] = dict.fromkeys(network.weights, (0.0, 0.0))
        for epoch in range(1, self.epochs + 1):
            order, total = rng.permutation(len(training)), 0.0
            for start in range(0, len(order), self.batch):
                loss, gradients = network(part := training[order[start : start + self.batch]])
                total, steps = total + loss * len(part), steps + 1
                size = self.rate * np.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)
                for link, gradient in gradients.items():
                    mean = 0.9 * moments[link][0] + 0.1 * gradient
                    square = 0.999 * moments[link][1] + 0.001 * gradient**2
                    moments[link] = mean, square
                    change = size * link.plan.plasticity * mean / (np.sqrt(square) + 1e-8)
                    network.weights[link] = network.weights[link] - change
            losses[0].append(total / len(training))
            losses[1].append(network(validation)[0])
            if losses[1][-1] < losses[1][best_epoch]:
                best, best_epoch = dict(network.weights), epoch
            elif epoch - best_epoch >= self.patience:
                break
        network.weights = best
        network.store()
        return Fit(*losses, best_epoch)
