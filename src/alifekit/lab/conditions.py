"""The conditions of an experiment: scenarios, and for evolutions their settings too."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import expect
from alifekit.core.parameters import fields
from alifekit.evolution.settings import Settings
from alifekit.lab.comparison import label
from alifekit.scenarios.base.scenario import Scenario


class Condition(NamedTuple):
    """A scenario, and the settings with which it evolves, or None if it only runs."""

    scenario: Scenario
    settings: Mapping[str, Any] | None

    def owner_of(self, name: str) -> tuple[bool, str]:
        """Returns whether a name is that of a setting, and the name without prefix."""
        prefix, _, bare = name.rpartition(".")
        is_setting = prefix == "evolve" or (not prefix and bare in fields(Settings))
        is_parameter = not prefix and bare in self.scenario.settable()
        if self.settings is None:
            if is_setting and not is_parameter:
                raise SetupError(f"{bare} is a setting of evolution, so give the generations too.")
            return False, name
        if is_setting and is_parameter:
            raise SetupError(
                f"The scenario and the evolution both have {bare}. Write scenario.{bare} or "
                f"evolve.{bare}."
            )
        return is_setting, bare if prefix in ("evolve", "scenario") else name

    def changed(self, values: Mapping[str, Any]) -> "Condition":
        """A copy with other parameters and settings."""
        parameters, settings = dict[str, Any](), dict[str, Any]()
        for name, value in values.items():
            is_setting, bare = self.owner_of(name)
            (settings if is_setting else parameters)[bare] = value
        scenario = self.scenario.with_parameters(**parameters)
        return Condition(scenario, None if self.settings is None else {**self.settings, **settings})


def conditions_of(
    given: Scenario | Mapping[str, Any],
    vary: Mapping[str, Iterable[Any]],
    settings: Mapping[str, Any] | None,
) -> dict[str, Condition]:
    """Every combination of what is given and what varies, by its title. See `compare`."""
    for name, values in vary.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise SetupError(f"vary needs a list of values for {name}, not {values!r}.")
    bases = given if isinstance(given, Mapping) else {"": given}
    combinations = list(itertools.product(*vary.values()))
    conditions: dict[str, Condition] = {}
    for (name, base), values in itertools.product(bases.items(), combinations):
        scenario, own = base if isinstance(base, tuple) and len(base) == 2 else (base, None)
        if own and settings is None:
            raise SetupError(f"{name!r} has settings of evolution, so give the generations too.")
        own = None if settings is None else {**settings, **(own or {})}
        changes = dict(zip(vary, values, strict=True))
        title = f"{name} {label(changes)}".strip()
        numbered = (f"{title} ({number})" for number in itertools.count(2))
        title = next(t for t in itertools.chain([title], numbered) if t not in conditions)
        conditions[title] = Condition(expect(scenario, Scenario, "scenario"), own).changed(changes)
    if len(conditions) < 2:
        raise SetupError("A comparison needs at least two conditions, as in stm=true,false.")
    for is_setting, name in map(next(iter(conditions.values())).owner_of, vary):
        if is_setting and name in (settings or {}):
            raise SetupError(f"{name} is varied, so its one value for all cannot matter.")
    lone = {k: x for k, x in conditions.items() if x.settings and x.settings.get("team", 1) == 1}
    for title, (scenario, own) in lone.items() if len(lone) < len(conditions) else ():
        for_teams = {"clones", "credit"} & {*(settings or ())}  # They matter in the others.
        kept = {name: value for name, value in (own or {}).items() if name not in for_teams}
        conditions[title] = Condition(scenario, kept)
    return conditions
