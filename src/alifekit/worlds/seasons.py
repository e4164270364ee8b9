"""A process that cycles through settings."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Process, parameter, register
from alifekit.core.state import Column
from alifekit.core.world import World


def _settings(seasons: Iterable[Mapping[str, Any]]) -> tuple[dict[str, Any], ...]:
    seasons = tuple(seasons)
    if not seasons or not all(isinstance(season, Mapping) for season in seasons):
        raise SetupError('settings must be a list of mappings, like [{"red.sting": 45}, ...].')
    return tuple(map(dict, seasons))


@register("seasons")
@attrs.frozen
class Seasons(Process):
    """Passes each of its settings to `world.set` in turn, round and round.

    Args:
        settings: For each season, parameter values by path.
        length: The ticks in one season.
    """

    settings: tuple[dict[str, Any], ...] = attrs.field(converter=_settings)
    length: int = parameter(1000, "the ticks in one season", low=1)
    started = Column(False)

    def check(self) -> None:
        for season in self.settings:  # A misspelt path should not wait for its season to fail.
            for path in season:
                self.world.get(path)

    def run(self, world: World) -> None:
        if world.tick % self.length == 0 or not self.replicas.started.all():
            self.replicas.started = True
            world.set(self.settings[world.tick // self.length % len(self.settings)])
