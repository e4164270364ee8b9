"""A body's inputs and heads as Gymnasium's spaces, and actions from those as its outputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alifekit.core.engine import Population
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import ACTION, Choice, Head, bounds_of
from alifekit.core.state import Array
from alifekit.extras import need

gymnasium = need("gymnasium", "rl")


class Body:
    """One population as a trainer sees it.

    Attributes:
        labels: The name of each number in an observation.
    """

    def __init__(self, population: Population, flat: bool) -> None:
        layout, spaces = population.layout, gymnasium.spaces
        self._heads = dict(layout.heads)
        self.labels = [f"{name}.{one}" for name, labels in layout.inputs.items() for one in labels]
        ranges = (bounds_of(population.plugin.part(name)) for name in layout.inputs)
        self.observation_space = _box(np.concatenate([np.zeros((2, 0)), *ranges], axis=1))
        choices = [head for head in self._heads.values() if isinstance(head, Choice)]
        if not self._heads.keys() - {ACTION}:
            self.action_space = spaces.Discrete(len(choices[0].options) if choices else 1)
        elif not flat:
            self.action_space = spaces.Dict({k: _space(head) for k, head in self._heads.items()})
        elif len(choices) == len(self._heads):
            self.action_space = spaces.MultiDiscrete([len(head.options) for head in choices])
        else:
            pairs = [
                (-1, 1) if isinstance(head, Choice) else (head.low, head.high)
                for head in self._heads.values()
                for _ in head.labels
            ]
            self.action_space = _box(np.transpose(pairs))

    def outputs(self, actions: Any, count: int) -> dict[str, Array]:
        """From the actions of `count` creatures, the `(count,)` values of the heads' columns."""
        space, heads = self.action_space, self._heads
        if not isinstance(actions, Mapping):
            if isinstance(space, gymnasium.spaces.Dict):
                raise SetupError(f"An action here is a dict with the keys {', '.join(heads)}.")
            rows = _numbers("An action", actions, count, space.shape[0] if space.shape else 1)
            actions = {}
            for name, head in heads.items():
                scored = isinstance(space, gymnasium.spaces.Box) and isinstance(head, Choice)
                width = len(head.labels) if scored else 1
                actions[name] = rows[:, :width].argmax(axis=1) if scored else rows[:, 0]
                rows = rows[:, width:]
        for name in actions.keys() - heads.keys():
            raise UnknownNameError(unknown("head", name, heads))
        return {heads[k].column: _output(heads[k], given, count) for k, given in actions.items()}


def _box(bounds: Array) -> Any:
    low, high = bounds.astype(np.float32)
    return gymnasium.spaces.Box(low, high, low.shape, np.float32)


def _space(head: Head) -> Any:
    if isinstance(head, Choice):
        return gymnasium.spaces.Discrete(len(head.options))
    return _box(np.array([head.low, head.high]))


def _numbers(what: str, given: Any, count: int, width: int) -> Array:
    values = np.asarray(given)
    fits = values.size == count * width and (count == 1 or len(values) == count)
    if not fits or values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        wanted = "one finite number" if width == 1 else f"{width} finite numbers"
        each = f" for each of the {count} environments" * (count > 1)
        raise SetupError(f"{what} takes {wanted}{each}, not {given!r}.")
    return values.reshape(count, width)


def _output(head: Head, given: Any, count: int) -> Array:
    values = _numbers(head.name, given, count, 1)[:, 0]
    if not isinstance(head, Choice):
        return values.clip(head.low, head.high)
    if (wrong := (values < 0) | (values >= len(head.options)) | (values % 1 != 0)).any():
        raise SetupError(
            f"{head.name} must be a whole number from 0 to {len(head.options) - 1}, "
            f"not {values[wrong][0]}."
        )
    return values
