"""Parameters that genes set for each creature."""

from collections.abc import Iterable

from alifekit.core.arrays import Array
from alifekit.core.columns import Column, Table
from alifekit.core.errors import SetupError
from alifekit.core.parameters import Rule
from alifekit.core.paths import resolve
from alifekit.core.plugin import Mount


class Traits:
    """A population's heritable parameters. Each is stored as the column `"trait:<path>"`.

    Attributes:
        rules: The limits of each, by the path that its genes give.
    """

    def __init__(self, paths: Iterable[str], mounts: list[Mount], population: str) -> None:
        self.rules: dict[str, Rule] = {}
        self.columns: dict[str, Column] = {}
        self._bindings: list[tuple[object, str, str]] = []
        for path in paths:
            mount, name, rule = resolve(path, mounts, population)
            plugin = mount.plugin
            if not rule.heritable:
                raise SetupError(
                    f"No gene can set {path}: {type(plugin).__name__} does not declare {name} "
                    "with ak.trait()."
                )
            if name in plugin.heritable:
                raise SetupError(f"Two loci set {mount.path}.{name}. Spell its path one way.")
            object.__setattr__(plugin, "heritable", (*plugin.heritable, name))
            self.rules[path] = rule
            self.columns[f"trait:{path}"] = Column(float(getattr(plugin, name)))
            self._bindings.append((plugin, name, f"trait:{path}"))

    def column(self, plugin: object, name: str) -> str:
        """The column that holds one of a plugin's heritable parameters."""
        return next(
            column for one, ours, column in self._bindings if one is plugin and ours == name
        )

    def focus(self, table: Table, rows: slice | Array) -> None:
        """Makes the plugins' heritable parameters arrays that line up with `rows`."""
        for plugin, name, column in self._bindings:
            values = table[column][rows]
            values.setflags(write=False)
            object.__setattr__(plugin, name, values)
