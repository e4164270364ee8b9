"""Finding out whether a scenario's parameter can matter, by building worlds with other values.

A parameter matters if some other value gives other plugins or another state, or if code that runs
later reads it. That holds for any scenario, since it asks nothing of the scenario's author.
"""

import contextlib
import io
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from alifekit.core.engine import Mount, engine_of, mount_of, mounts_of
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import alike
from alifekit.core.parameters import native, rule_of
from alifekit.core.registry import is_builtin
from alifekit.core.world import World
from alifekit.setups import reading

if TYPE_CHECKING:
    from alifekit.setups.scenario import Scenario

_TICKS, _NONSENSE = 20, "?"


@attrs.frozen
class Use:
    """What is about to be done with a scenario.

    Attributes:
        build: Gives the world that would be run, from a version of the scenario and a seed.
        reason: Completes "cannot matter", where a plain world would have made use of it.
        methods: The scenario's methods that are called later.
        extra: Anything else that is taken from a version of the scenario.
        scripted: Whether a script has the scenario, and so may call any of its methods.
    """

    build: Callable[["Scenario", int], World] = lambda one, seed: one.build(seed, check=False)
    reason: str = ""
    methods: tuple[str, ...] = ("measures",)
    extra: Callable[["Scenario"], Any] = lambda scenario: None
    scripted: bool = False


def refuse_unused(
    scenarios: Sequence["Scenario"], named: Collection[str] = (), use: Use | None = None
) -> None:
    """Raises if a parameter that is `named`, or not at its default, matters in none of them."""
    trials = [_Trials(scenario, use or Use()) for scenario in scenarios]
    with contextlib.redirect_stdout(io.StringIO()):  # A `make` that prints has done so already.
        try:
            for name in dict.fromkeys([*named, *(name for one in trials for name in one.chosen())]):
                concerned = [one for one in trials if name in one.scenario.settable()]
                if concerned and not any(one.matters(name) for one in concerned):
                    raise SetupError(concerned[0].explanation(name))
        finally:
            for one in trials:
                one.finish()


def matters(scenario: "Scenario", name: str) -> bool:
    """Whether a parameter makes any difference to a run of a scenario."""
    return _Trials(scenario, Use()).matters(name)


class _Trials:
    """The worlds of one scenario with one parameter changed."""

    def __init__(self, scenario: "Scenario", use: Use) -> None:
        self.scenario, self._use = scenario, use
        self._small: tuple[Scenario, World, Any] | None = None

    def chosen(self) -> list[str]:
        """The parameters that are not at their defaults."""
        values = self.scenario.settings()
        return [
            name
            for name, field in self.scenario.settable().items()
            if _has_default(field) and not alike(native(values[name]), field.default)
        ]

    def matters(self, name: str, quick: bool = False) -> bool:
        small, world, portrait = self._miniature()
        if name in small.unused_in(world):
            return False
        if name in _read_later(self.scenario.original(), world, self._use):
            return True
        if (differs := self._differs(small, name, 0, portrait, 0)) or quick:
            return differs
        # Before refusing, try again at full size, with another seed, and after some ticks.
        return self._differs(
            self.scenario, name, 1, self._portrait(self.scenario, 1, _TICKS), _TICKS
        )

    def explanation(self, name: str) -> str:
        small, world, _ = self._miniature()
        if reason := small.unused_in(world).get(name):
            return f"{name} cannot matter: {reason}. Leave it out."
        base, values = self.scenario.original(), self.scenario.settings()
        if self._use.reason and _matters_in(self.scenario, name, Use()):
            return f"{name} cannot matter {self._use.reason}. Leave it out."
        if base is not self.scenario and name in base.settable() and _matters_in(base, name, Use()):
            return f"{name} cannot matter: the mind that it is for is replaced. Leave it out."
        for switch, field in self.scenario.settable().items():
            rule = rule_of(field)
            discrete = rule is not None and (rule.choices or rule.type is bool)
            if switch != name and (discrete or switch in self.chosen() or values[switch] == 0):
                for value in itertools.islice(_others(field, values[switch]), 3):
                    if _matters_in(self.scenario, name, self._use, {switch: value}):
                        now, then = (f"{switch}={_text(one)}" for one in (values[switch], value))
                        return f"{name} cannot matter with {now}. Leave it out, or set {then}."
        return f"{name} cannot matter: the world is the same whatever its value. Leave it out."

    def finish(self) -> None:
        """In case a `make` keeps values outside its world, it is last called with the real ones."""
        if self._small is not None and not is_builtin(type(self.scenario.original())):
            self._use.build(self.scenario, 0)

    def _miniature(self) -> tuple["Scenario", World, Any]:
        if self._small is None:
            try:
                world = self._use.build(small := self.scenario.miniature(), 0)
            except SetupError:
                world = self._use.build(small := self.scenario, 0)
            self._small = small, world, (_portrait(world), self._use.extra(small))
        return self._small

    def _portrait(self, scenario: "Scenario", seed: int, ticks: int) -> Any:
        world = self._use.build(scenario, seed).run(ticks)
        return _portrait(world), self._use.extra(scenario), *([world.measures()] if ticks else [])

    def _differs(self, scenario: "Scenario", name: str, seed: int, ours: Any, ticks: int) -> bool:
        field, value = scenario.settable()[name], scenario.settings()[name]
        rule, compared = rule_of(field), False
        for other in _others(field, value):
            try:
                theirs = self._portrait(scenario.with_parameters(**{name: other}), seed, ticks)
            except Exception:  # That value is of no use here, which shows nothing by itself.
                # But text that is read, and gives the default's world, is another way to say it.
                plain = scenario.original() is scenario and not self._use.reason
                if other is _NONSENSE and plain:
                    return True
                continue
            if not alike(ours, theirs):
                return True
            if rule and rule.choices and other == field.default:
                return False  # This choice is dropped, though some other might not be.
            compared = True
        return not compared


def _matters_in(scenario: "Scenario", name: str, use: Use, changes: Any = None) -> bool:
    for reset in ({}, {name: scenario.settable()[name].default}):
        with contextlib.suppress(Exception):
            trials = _Trials(scenario.with_parameters(**changes or {}, **reset), use)
            # If only its default can be built there, the value given was certainly used.
            return trials.matters(name, quick=True) or bool(reset)
    return False


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool | None) else str(value)


def _has_default(field: "attrs.Attribute[Any]") -> bool:
    factory: Any = attrs.Factory
    return field.default is not attrs.NOTHING and not isinstance(field.default, factory)


def _others(field: "attrs.Attribute[Any]", value: Any) -> Iterator[Any]:
    """Other values that a parameter could have, its default first."""
    options: list[Any] = [field.default] if _has_default(field) else []
    if rule := rule_of(field):
        if rule.choices or rule.type is bool:
            options += rule.choices or (False, True)
        elif rule.type is str:
            options += [_NONSENSE, *["none"] * (field.name == "learner")]
        else:
            low, high = rule.limits
            start = max(low, 1) if value is None else value
            near = start / 2, start * 2, start + 1, low if low > -1e6 else 0
            options += [rule.type(min(max(one, low), high)) for one in near]
    for index, option in enumerate(options):
        if not any(alike(option, seen) for seen in (value, *options[:index])):
            yield option


def _portrait(world: World) -> Any:
    """All that decides a world's future, but for the random streams' positions."""
    engine = engine_of(world)
    kinds = engine.everything
    plugins = {mount.path: _parameters(mount) for mount in mounts_of(*kinds)}
    founders = {name: one.founders for name, one in engine.populations.items()}
    state = {key: value for key, value in engine.state().items() if key != "streams"}
    return world, plugins, founders, engine.observers, state


def _parameters(mount: Mount) -> Any:
    plugin = mount.original
    if not attrs.has(type(plugin)):
        return plugin
    # Its parts have mounts of their own, in which what they do not use is left out.
    parts, unused = (
        {id(mount_of(part).original) for part in mount.parts.values()},
        mount.plugin.unused(),
    )
    return type(plugin), {
        name: [
            item for item in (value if type(value) is tuple else [value]) if id(item) not in parts
        ]
        for name, value in plugin.parameters().items()
        if name not in unused
    }


def _read_later(scenario: "Scenario", world: World, use: Use) -> set[str]:
    """The names that are read from a scenario once its world is built."""
    cls = type(scenario)
    roots = {"ticks", *use.methods}
    if use.scripted:
        building = reading.reached(cls, {"make", "for_trials", "miniature", "__attrs_post_init__"})
        methods = {
            name
            for name in reading.own(cls) - building
            if reading.functions(cls, name) and name[0] != "_"
        }
        roots |= methods | {"fitness", "evolution"}
    engine, names = engine_of(world), reading.reached(cls, roots)
    for kind in engine.everything:
        for plugin in (type(mount.plugin) for mount in mounts_of(kind)):
            if not is_builtin(plugin):
                words = reading.words(plugin, reading.own(plugin))
                names |= reading.reached(cls, words) if "scenario" in words else set()
    return names
