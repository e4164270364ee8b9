"""Refusing a scenario's parameter that is set and, by the scenario's own word, cannot matter."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from alifekit.core.engine import replaced_parts
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Brain, SavedBrain
from alifekit.core.parameters import native, rule_of, unmet_conditions
from alifekit.core.world import World
from alifekit.io.codec import alike

if TYPE_CHECKING:
    from alifekit.scenarios.base.scenario import Scenario

_REPLACED = {
    "genome": "the genomes that it is for are replaced",
    "body": "the genomes that it is for are replaced",
    "brain": "the mind that it is for is replaced",
    "learner": "the learners that it is for are replaced",
}


def unused_parameters(scenario: "Scenario", world: World) -> dict[str, str]:
    """Maps each parameter that has no effect in a world to the end of its error message.

    The world may be of the scenario's version for trials, and may have got other genomes since.
    """
    fields, values = scenario.settable(), scenario.settings()
    parts = [replaced_parts(population) for population in world.populations.values()]
    replaced = set.intersection(*parts) if parts else set()
    reasons = {**scenario.unused(), **scenario.unused_in(world)}
    reasons |= describing(fields, replaced)
    # Where founders differ, more replicas give the first generation more strains.
    strains = (len({*map(id, one.founders)}) for one in world.populations.values())
    if world.scenario is not scenario and max(strains, default=0) <= 1:
        reasons["replicas"] = "the trials of evolve have one for each life"
    if scenario.original() is not scenario and any("brain" in lost for lost in parts):
        _check_brain(getattr(scenario, "brain", None), world)
    found = {name: f": {reason}. Leave it out." for name, reason in reasons.items()}
    for name, (now, _) in unmet_conditions(fields, world.scenario.settings()).items():
        found[name] = f" to evolve, whose trials have {now}. Leave it out."
    for name, (now, needed) in unmet_conditions(fields, values).items():
        found[name] = f" with {now}. Leave it out, or set {needed}."
    return found


def describing(fields: Mapping[str, Any], parts: Collection[str]) -> dict[str, str]:
    """Maps each parameter that configures one of the replaced `parts` to why it is unused."""
    rules = {name: rule_of(field) for name, field in fields.items()}
    return {k: _REPLACED[rule.part] for k, rule in rules.items() if rule and rule.part in parts}


def refuse_unused(built: Sequence[tuple["Scenario", World]], named: Collection[str] = ()) -> None:
    """Raises if a parameter that is set, or is `named`, matters in none of some worlds."""
    refuse([(scenario, unused_parameters(scenario, world)) for scenario, world in built], named)


def refuse(cases: Sequence[tuple["Scenario", Mapping[str, str]]], named: Collection[str]) -> None:
    """Raises if a parameter that is set or `named` is unused in every scenario that has it."""
    chosen = (name for scenario, unused in cases for name in _set_in(scenario, unused))
    for name in dict.fromkeys([*named, *chosen]):
        reasons = [unused.get(name) for scenario, unused in cases if name in scenario.settable()]
        if reasons and all(reasons):
            raise SetupError(f"{name} cannot matter{reasons[0]}")


def _check_brain(given: Brain | SavedBrain | None, world: World) -> None:
    """Refuses genomes that would take the place of what `with_brain` was given."""
    saved = isinstance(given, SavedBrain)
    brains = (one.given_brain if saved else one.brain for one in world.populations.values())
    if given is not None and any(type(brain) is not type(given) for brain in brains):
        raise SetupError(
            f"The {type(given).__name__} that was given cannot matter: these genomes build a brain "
            "of their own. Leave out one or the other."
        )


def _set_in(scenario: "Scenario", unused: Mapping[str, str]) -> list[str]:
    """The parameters that are not at their defaults, and a learner that was named and is lost."""
    values, factory = scenario.settings(), attrs.Factory
    found = [
        name
        for name, field in scenario.settable().items()
        if not isinstance(field.default, factory)  # type: ignore[arg-type]
        and field.default is not attrs.NOTHING
        and not alike(native(values[name]), field.default)
    ]
    lost = _REPLACED["learner"] in unused.get("learner", "")
    return found + ["learner"] * (lost and not scenario.is_default("learner"))
