"""Paths such as `red.sting` and `hare.q.rate`, which name one parameter of one plugin."""

from collections.abc import Iterable

from alifekit.core.errors import UnknownNameError, unknown
from alifekit.core.parameters import Rule, fields, rule_of
from alifekit.core.plugin import Mount


def parameter_paths(mounts: Iterable[Mount]) -> dict[str, tuple[Mount, str, Rule]]:
    """Every number, flag and text parameter of some plugins, by path."""
    return {
        f"{mount.path}.{name}": (mount, name, rule)
        for mount in mounts
        for name, field in fields(type(mount.plugin)).items()
        if name != "name" and (rule := rule_of(field)) is not None
    }


def resolve(path: str, mounts: Iterable[Mount], within: str = "") -> tuple[Mount, str, Rule]:
    """Finds a path's plugin, parameter name and rule. The kind `within` may be left off."""
    known = parameter_paths(mounts)
    found = known.get(path) or known.get(f"{within}.{path}")
    if found is None:
        names = [name.removeprefix(f"{within}.") for name in known]
        raise UnknownNameError(unknown("parameter", path, names))
    return found
