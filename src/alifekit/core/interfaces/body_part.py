"""What drives, senses, actions and life cycles share."""

from typing import TYPE_CHECKING, ClassVar

from alifekit.core.plugin import Plugin
from alifekit.core.registry import check_name, name_of

if TYPE_CHECKING:
    from alifekit.core.engine.population import Population


class BodyPart(Plugin):
    """A part of a creature. Its columns are the creature's own, visible to every hook.

    Attributes:
        needs_cells: True if it works only in a world of cells, and False if only on a plane.
    """

    name: str
    needs_cells: ClassVar[bool | None] = None

    @property
    def population(self) -> "Population":
        """The population that this part belongs to."""
        return self._mount.kind  # type: ignore[return-value]


def part_name(part: BodyPart) -> str:
    """A part's `name`, or else its class's registered name."""
    return check_name(getattr(part, "name", name_of(type(part))), part.interface)
