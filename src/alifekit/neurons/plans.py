"""Descriptions of a network's lobes and connections, by name."""

from collections.abc import Sequence
from functools import cached_property

import attrs

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Plugin, expect, parameter, register
from alifekit.core.parameters import as_names
from alifekit.core.registry import check_name
from alifekit.neurons.lobes import Linear, Lobe
from alifekit.pictures.scene import check_colour


def _position(position: Sequence[float] | None) -> tuple[float, ...] | None:
    if position is None:
        return None
    if len(position) != 2 or not all(0 <= share <= 1 for share in position):
        raise SetupError(f"A lobe's position is (x, y), each from 0 to 1, not {position!r}.")
    return tuple(map(float, position))


@register("lobe-plan")
@attrs.frozen(slots=False)
class LobePlan(Plugin):
    """One lobe of a network.

    A lobe with the name of a sense is fed by it, and one with the name of a head drives it. Both
    take their neurons from the body. Any other lobe needs a `size` or a `source`.

    Args:
        name: The lobe's name.
        lobe: Its activation rule.
        size: How many neurons a hidden lobe has. They are named "0", "1" and so on.
        names: In place of `size`, the names of its neurons.
        source: The sense that feeds it, or the `Choice` head whose final choice does. In the second
            case it runs after the choice, with 1 for the option taken.
        colour: Its colour in the viewer, as `"#rrggbb"`.
        position: Its place there, from (0, 0) at the top left to (1, 1).
    """

    name: str
    lobe: Lobe = Linear()
    size: int | None = parameter(None, low=1, high=10_000, type=int, kw_only=True)
    names: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    source: str | None = parameter(None, type=str, kw_only=True)
    colour: str | None = parameter(None, type=str, kw_only=True)
    position: tuple[float, ...] | None = attrs.field(
        default=None, converter=_position, kw_only=True
    )

    def __attrs_post_init__(self) -> None:
        check_name(self.name, "lobe")
        if len({check_name(name, "neuron") for name in self.names}) < len(self.names):
            raise SetupError(f"The lobe {self.name!r} has two neurons of one name.")
        check_colour(self.colour)
        expect(self.lobe, Lobe, f"The lobe {self.name!r}")

    @cached_property
    def structure(self) -> "LobePlan":
        """The part of the plan that needs its own computation in a network."""
        return LobePlan(**{name: getattr(self, name) for name in attrs.fields_dict(LobePlan)})

    @property
    def structures(self) -> list["LobePlan"]:
        """Its structure, and any other that a mutation could give it."""
        return [self.structure]


@register("connection-plan")
@attrs.frozen(slots=False)
class ConnectionPlan(Plugin):
    """The synapses from one lobe to another. Its name is `"Source->Target"`.

    Args:
        source: The lobe that it reads.
        target: The lobe that it feeds.
        low: The least starting weight of a synapse that no gene names.
        high: The greatest.
        pattern: `"full"` joins every pair of neurons, and `"one-to-one"` each to its counterpart.
            `"sparse"` gives each target `fan_in` sources, drawn for each creature at birth.
        fan_in: How many, in a sparse connection.
        delay: 1 reads the last tick's activations, which allows cycles.
        plastic: Whether learners may change it.
        plasticity: Scales how fast every learner changes it.
        bias_only: It is added to an output lobe after activation, so that it sways the choice but
            is no part of the values that are learned. It is never plastic.
    """

    source: str
    target: str
    low: float = parameter(-0.02)
    high: float = parameter(0.02)
    pattern: str = parameter("full", choices=("full", "one-to-one", "sparse"), kw_only=True)
    fan_in: int | None = parameter(None, low=1, type=int, kw_only=True)
    delay: int = parameter(0, choices=(0, 1), kw_only=True)
    plastic: bool = parameter(True, kw_only=True)
    plasticity: float = parameter(1.0, low=1e-9, kw_only=True)
    bias_only: bool = parameter(False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_name(self.source, "lobe")
        check_name(self.target, "lobe")
        if (self.pattern == "sparse") != (self.fan_in is not None):
            raise SetupError(f"{self.name} needs pattern='sparse' and fan_in= together.")
        if self.low > self.high:
            raise SetupError(f"{self.name} has low={self.low} above high={self.high}.")

    @property
    def name(self) -> str:
        """`"Source->Target"`."""
        return f"{self.source}->{self.target}"

    @cached_property
    def structure(self) -> "ConnectionPlan":
        """The plan without its starting range, which matters only at birth."""
        kept = attrs.fields_dict(ConnectionPlan).keys() - {"low", "high"}
        return ConnectionPlan(**{name: getattr(self, name) for name in kept})

    @property
    def structures(self) -> list["ConnectionPlan"]:
        """Its structure, and any other that a mutation could give it."""
        return [self.structure]
