"""The check that a scenario declares when each parameter applies. Its docstring is its advice."""

import contextlib
import io
from collections.abc import Callable, Iterator
from typing import Any

import attrs

import alifekit as ak
from alifekit.core.engine import Mount, engine_of, mount_of, mounts_of
from alifekit.core.interfaces import unused_of
from alifekit.core.parameters import rule_of, spelt, unmet_conditions
from alifekit.evolution.settings import Settings
from alifekit.evolution.trials import Entry, Trials
from alifekit.io.codec import alike
from alifekit.scenarios.base.inputs import InputFiles
from alifekit.scenarios.base.relevance import unused_parameters

Build = Callable[[ak.Scenario], tuple[ak.World, Any]]
_SAMPLE = 3  # The genomes in a trial.


def declarations(plugin: Any) -> None:
    """Give such a parameter `when=` or `part=`, or name it in `unused()` or `unused_in(world)`, so
    that whoever sets it in vain is told."""
    if not isinstance(plugin, ak.Scenario):
        return
    acts, idle = set[str](), dict[str, str]()
    with contextlib.redirect_stdout(io.StringIO()):
        for where, scenario, build in _situations(plugin.miniature()):
            try:
                world, usual = build(scenario)
            except ak.SetupError:  # It cannot be used in that way.
                continue
            unmet = unmet_conditions(scenario.settable(), scenario.settings())
            unused = unused_parameters(scenario, world)
            for name in plugin.settable():
                if name in unused and name not in unmet:
                    continue
                differs = _differs(scenario, name, build, usual)
                if differs and name in unmet:
                    raise ak.PluginError(f"{name} does change the world with {unmet[name][0]}.")
                if differs:
                    acts.add(name)
                elif differs is not None and name not in unmet:
                    idle.setdefault(name, where)
    # One that never changes the world may be for the measures, or for a script.
    if found := [f"{name} changes nothing {idle[name]}" for name in idle if name in acts]:
        raise ak.PluginError(f"{', and '.join(found)}.")


def _situations(scenario: ak.Scenario) -> Iterator[tuple[str, ak.Scenario, Build]]:
    """The scenario as it is, with each switch in each other position, and put to other uses."""
    yield "by default", scenario, _plain
    for name, field in scenario.settable().items():
        if (rule := rule_of(field)) and (rule.choices or rule.type is bool):
            for value in _others(field, scenario.settings()[name]):
                with contextlib.suppress(ak.SetupError):
                    changed = scenario.with_parameters(**{name: value})
                    yield f"with {name}={spelt(value)}", changed, _plain
    with contextlib.suppress(ak.SetupError):
        yield "under another brain", scenario.with_brain(ak.RandomBrain()), _plain
    yield "in the trials of evolve", scenario, _trial


def _plain(scenario: ak.Scenario) -> tuple[ak.World, Any]:
    return (world := scenario.build(0, check=False)), _portrait(world)


def _trial(scenario: ak.Scenario) -> tuple[ak.World, Any]:
    """A small trial of the first population, and all else that an evolution takes from it."""
    name, population = next(iter(scenario.build(0, check=False).populations.items()), ("", None))
    if population is None or not (founders := population.founders):
        raise ak.SetupError("There is nothing to evolve.")
    settings = Settings(population=name, shared="replicas" not in scenario.settable())
    trials = Trials(scenario, InputFiles(), [settings])
    world = trials.build(0, 1 if settings.shared else _SAMPLE)
    trials.seat(world, Entry(settings, [founders[n % len(founders)] for n in range(_SAMPLE)]))
    return world, (_portrait(world), dict(scenario.evolution), len(founders))


def _differs(scenario: ak.Scenario, name: str, build: Build, usual: Any) -> bool | None:
    """Whether another value gives another world, or None if no other value gives a world."""
    found = None
    for other in _others(scenario.settable()[name], scenario.settings()[name]):
        with contextlib.suppress(Exception):  # That value is of no use here.
            if found := not alike(usual, build(scenario.with_parameters(**{name: other}))[1]):
                break
    return found


def _others(field: "attrs.Attribute[Any]", value: Any) -> list[Any]:
    """Some other values that a parameter could have."""
    if (rule := rule_of(field)) is None:
        return []
    options: Any = rule.choices or ((False, True) if rule.type is bool else ())
    if not options and rule.type is not str:
        low, high = rule.limits
        start = max(low, 1) if value is None else value
        near = start / 2, start * 2, start + 1, max(low, 0)
        options = [rule.type(min(max(one, low), high)) for one in near]
    return [option for option in dict.fromkeys(options) if option != value]


def _portrait(world: ak.World) -> Any:
    """All that decides a world's future, but for the random streams' positions."""
    engine = engine_of(world)
    plugins = {mount.path: _parameters(mount) for mount in mounts_of(*engine.everything)}
    founders = {name: one.founders for name, one in engine.populations.items()}
    state = {key: value for key, value in engine.state().items() if key != "streams"}
    return world, plugins, founders, state


def _parameters(mount: Mount) -> Any:
    plugin = mount.original
    if not attrs.has(type(plugin)):
        return plugin
    # Its parts have mounts of their own, in which what they do not use is left out.
    parts = {id(mount_of(part).original) for part in mount.parts.values()}
    return type(plugin), {
        name: [one for one in (value if type(value) is tuple else [value]) if id(one) not in parts]
        for name, value in plugin.parameters().items()
        if name not in unused_of(mount.plugin)
    }
