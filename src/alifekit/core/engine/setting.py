"""Changing parameters in the middle of a run."""

from collections.abc import Iterable, Mapping
from typing import Any

from alifekit.core.engine.engine import Engine, Phase
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.mount import Mount, mounts_of, resolve
from alifekit.core.errors import SetupError
from alifekit.core.layout import Layout
from alifekit.core.parameters import Rule
from alifekit.core.plugin import unused_of
from alifekit.core.state.columns import Column


def find(engine: Engine, path: str) -> tuple[Mount, str, Rule]:
    """The plugin, parameter name and rule at a path."""
    near = [kind for kind in engine.everything if kind.name == str(path).partition(".")[0]]
    mount, name, rule = resolve(path, mounts_of(*near or engine.everything))
    if name in mount.plugin.heritable:
        raise SetupError(f"Genes set {path} for each creature. See individual.traits.")
    return mount, name, rule


def change(engine: Engine, values: Mapping[str, Any]) -> None:
    """Sets parameters and keeps all state. If any value is refused, nothing changes."""
    engine.check_idle("change a parameter")
    overrides = {path: dict(old) for path, old in engine.overrides.items()}
    kinds: dict[Kind, None] = {}
    for path, given in values.items():
        mount, name, rule = find(engine, path)
        if name in mount.plugin.unsettable:
            raise SetupError(f"{path} cannot change once the world is built.")
        rule.check(path, value := rule.convert(given))
        if value != getattr(mount.plugin, name):
            overrides.setdefault(mount.path, {})[name] = value
            kinds[mount.kind] = None
    by_script = engine.phase < Phase.PROCESS
    if not kinds:
        return _check_used(engine, values if by_script else ())
    as_loaded = engine.as_loaded
    if by_script and engine.loaded_at == engine.tick and not as_loaded:
        as_loaded = engine.world.fingerprint(), changes(engine)
    with engine.rebinding(kinds):
        engine.overrides = overrides
        for kind in kinds:
            columns, layout = kind.table.columns, kind.layout
            kind._bind()
            _check_kept(kind, columns, layout)
            for mount in mounts_of(kind) if engine.tick else ():  # Or else the first tick checks.
                mount.plugin.check()
        if by_script:  # A process may set now what matters in another season.
            _check_used(engine, values)
    engine.as_loaded = as_loaded
    engine.space.refresh()
    engine.changed()
    for observer in tuple(engine.observers):
        observer.changed(engine.world)


def changes(engine: Engine) -> dict[str, Any]:
    """Every parameter that has been set, by path."""
    overrides = engine.overrides.items()
    return {f"{path}.{name}": value for path, values in overrides for name, value in values.items()}


def _check_used(engine: Engine, paths: Iterable[str]) -> None:
    for path in paths:
        mount, name, _ = find(engine, path)
        if reason := unused_of(mount.plugin).get(name):
            raise SetupError(f"{path} cannot matter: {reason}.")


def _check_kept(kind: Kind, before: Mapping[str, Column], was: Layout) -> None:
    after, now = kind.table.columns, kind.layout
    lost = [name for name in before if name not in after or after[name].shape != before[name].shape]
    if lost or (was.inputs, was.heads) != (now.inputs, now.heads):
        what = f"the column {lost[0]!r}" if lost else "the inputs or outputs"
        raise SetupError(f"That change would reshape {what} of {kind.name}, and lose its state.")
