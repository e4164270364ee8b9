"""Changing parameters in the middle of a run."""

from collections.abc import Iterable, Mapping
from typing import Any

from alifekit.core.engine import Engine
from alifekit.core.errors import SetupError
from alifekit.core.kind import Kind
from alifekit.core.parameters import Rule
from alifekit.core.paths import resolve
from alifekit.core.plugin import Mount


def find(engine: Engine, path: str) -> tuple[Mount, str, Rule]:
    """The plugin, parameter name and rule at a path."""
    kinds = [*engine.kinds, *engine.processes.values()]
    near = [kind for kind in kinds if kind.name == str(path).partition(".")[0]]
    mount, name, rule = resolve(path, [mount for kind in near or kinds for mount in kind.mounts])
    if name in mount.plugin.heritable:
        raise SetupError(f"Genes set {path} for each creature. See individual.traits.")
    return mount, name, rule


def change(engine: Engine, values: Mapping[str, Any]) -> None:
    """Sets parameters and keeps all state. If any value is refused, nothing changes."""
    engine.check_idle("change a parameter")
    overrides = {path: dict(old) for path, old in engine.overrides.items()}
    kinds: dict[Kind, dict[str, Any]] = {}
    for path, given in values.items():
        mount, name, rule = find(engine, path)
        if name in mount.plugin.unsettable:
            raise SetupError(f"{path} cannot change once the world is built.")
        rule.check(path, value := rule.convert(given))
        if value != getattr(mount.plugin, name):
            overrides.setdefault(mount.path, {})[name] = value
            kinds[mount.kind] = dict(vars(mount.kind))
    if kinds and engine.loaded_at == engine.tick and not (engine.as_loaded or engine.stepping):
        engine.as_loaded = engine.world.fingerprint(), changes(engine)
    before, engine.overrides = engine.overrides, overrides
    try:
        with engine.rewiring(kinds):
            for kind, old in kinds.items():
                kind.wire(kind.layout.kinds)
                _check_kept(kind, old)
            if not engine.stepping:  # A process may set now what matters in another season.
                _check_used(engine, values)
    except BaseException:
        engine.overrides = before
        raise
    engine.space.refresh()
    for observer in tuple(engine.observers) if kinds else ():
        observer.changed(engine.world)


def changes(engine: Engine) -> dict[str, Any]:
    """Every parameter that has been set, by path."""
    overrides = engine.overrides.items()
    return {f"{path}.{name}": value for path, values in overrides for name, value in values.items()}


def _check_used(engine: Engine, paths: Iterable[str]) -> None:
    for path in paths:
        mount, name, _ = find(engine, path)
        if reason := mount.plugin.unused().get(name):
            raise SetupError(f"{path} cannot matter: {reason}.")


def _check_kept(kind: Kind, old: Mapping[str, Any]) -> None:
    before, after = old["table"].columns, kind.table.columns
    lost = [name for name in before if name not in after or after[name].shape != before[name].shape]
    was, now = old.get("layout", kind.layout), kind.layout
    if lost or (was.inputs, was.heads) != (now.inputs, now.heads):
        what = f"the column {lost[0]!r}" if lost else "the inputs or outputs"
        raise SetupError(f"That change would reshape {what} of {kind.name}, and lose its state.")
