"""A network's plans, resolved against one body: sizes, order, and where each synapse is."""

import graphlib
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs

from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Choice, Head, Layout
from alifekit.core.state import Array, Axis, Named, weighted_sum
from alifekit.neurons.lobes import Linear, Lobe, ShortTermMemory
from alifekit.neurons.plans import ConnectionPlan, LobePlan

MAX_SYNAPSES = 10_000_000


@attrs.define(eq=False)
class Layer:
    """One named lobe of the network, with every variant of it that an individual may have."""

    name: str
    index: int
    neurons: tuple[str, ...]
    sense: str | None
    follows: Choice | None
    head: Head | None
    variants: list[tuple[LobePlan, Lobe, int]] = attrs.Factory(list)
    incoming: list["Connection"] = attrs.Factory(list)
    biases: list["Connection"] = attrs.Factory(list)

    column: str = attrs.Factory(lambda self: f"activation:{self.name}", takes_self=True)
    tame: bool = True  # Its rule neither changes its inputs nor makes finite ones infinite.


@attrs.frozen(eq=False)
class Connection:
    """One block of weights: `(to, from, n)`, `(to, n)` if one-to-one, `(to, fan_in, n)` if sparse.

    Attributes:
        key: Its name, with a number where individuals have different versions of it.
        masked: Whether individuals differ in which of its synapses they have.
        span: Its part of the flat list of all the network's synapses.
    """

    plan: ConnectionPlan
    key: str
    source: Layer
    target: Layer
    masked: bool
    full: bool
    span: slice

    @property
    def name(self) -> str:
        """`"Source->Target"`."""
        return self.plan.name

    @property
    def sparse(self) -> bool:
        """Whether each creature has its own few sources for each target. See `brain.sources`."""
        return self.plan.fan_in is not None

    @property
    def pre_axes(self) -> tuple[Axis, ...]:
        """The shape of `brain.pre` for one individual."""
        return self.axes if self.sparse else (self.source.neurons,)

    @property
    def plastic(self) -> bool:
        """Whether learners may change it."""
        return self.plan.plastic and not self.plan.bias_only

    @property
    def axes(self) -> tuple[Axis, ...]:
        """The shape for one individual, as neuron names. Use it for a column beside the weights."""
        if self.plan.fan_in:
            return self.target.neurons, self.plan.fan_in
        return (self.target.neurons, self.source.neurons)[: 1 + self.full]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape for one individual."""
        return tuple(axis if isinstance(axis, int) else len(axis) for axis in self.axes)

    def forward(self, weights: Array, pre: Array) -> Array:
        """The `(to, n)` input that it gives its target."""
        return weighted_sum(weights, pre) if self.full or self.sparse else weights * pre

    def spread(self, post: Array, pre: Array) -> tuple[Array, Array]:
        """Reshapes `(to, n)` values and `brain.pre` so that they broadcast against the weights."""
        if self.full:
            return post[:, None], pre[None]
        return (post[:, None] if self.sparse else post), pre

    def pairs(self, chosen: Array | None = None) -> list[tuple[str, str]]:
        """The source and target neuron of each synapse, as `"Lobe.neuron"`, in the stored order.

        A sparse connection needs one individual's `chosen` sources, or else numbers them as `#0`.
        """
        sources = [f"{self.source.name}.{neuron}" for neuron in self.source.neurons]
        targets = [f"{self.target.name}.{neuron}" for neuron in self.target.neurons]
        if chosen is not None:
            rows = zip(targets, chosen.tolist(), strict=True)
            return [(sources[source], target) for target, row in rows for source in row]
        if self.sparse:
            sources = [f"{self.source.name}.#{slot}" for slot in range(self.shape[1])]
        if self.full or self.sparse:
            return [(source, target) for target in targets for source in sources]
        return list(zip(sources, targets, strict=True))


class Wiring:
    """The layers in the order in which they run, and the connections between them."""

    def __init__(
        self,
        lobes: Sequence[tuple[LobePlan, Lobe]],
        connections: Sequence[ConnectionPlan],
        varied: Sequence[str],
        layout: Layout,
    ) -> None:
        layers: dict[str, Layer] = {}
        for plan, lobe in lobes:
            _add_variant(layers, plan, lobe, layout)
        self.layers: Mapping[str, Layer] = Named("lobe", layers)
        for name in layout.heads:
            if name not in layers:
                raise SetupError(
                    f"The body has the output head {name!r}, but the network has no lobe of that "
                    f"name. Add ak.LobeGene({name!r})."
                )
        self.connections: list[Connection] = []
        self.synapses = 0
        for link in connections:
            self._connect(link, varied)
        order = self._order()
        self.before_choice = [layer for layer in order if layer.follows is None]
        self.after_choice = [layer for layer in order if layer.follows is not None]
        self.delayed = [connection for connection in self.connections if connection.plan.delay]

    def named(self, name: str) -> list[Connection]:
        """Every version of the connection `"Source->Target"`."""
        found = [item for item in self.connections if item.name == name.replace(" -> ", "->")]
        if not found:
            known = [connection.name for connection in self.connections]
            raise UnknownNameError(unknown("connection", name, known))
        return found

    def neurons_of(self, lobe: Lobe) -> tuple[str, ...]:
        """The neurons of the layer that a mounted lobe serves."""
        return next(
            layer.neurons[:size]
            for layer in self.layers.values()
            for _, mounted, size in layer.variants
            if mounted is lobe
        )

    def find(self, source: str, target: str) -> list[int]:
        """Where the synapse between two `"Lobe.neuron"`s is in the flat list, if anywhere."""
        (from_lobe, _, pre), (to_lobe, _, post) = source.partition("."), target.partition(".")
        found = []
        for connection in self._between.get((from_lobe, to_lobe), ()):
            sources, targets = connection.source.neurons, connection.target.neurons
            if pre in sources and post in targets:
                row, column = targets.index(post), sources.index(pre)
                if connection.full:
                    found.append(connection.span.start + row * len(sources) + column)
                elif row == column and not connection.sparse:
                    found.append(connection.span.start + row)
        return found

    @cached_property
    def _between(self) -> dict[tuple[str, str], list[Connection]]:
        found: dict[tuple[str, str], list[Connection]] = {}
        for link in self.connections:
            found.setdefault((link.source.name, link.target.name), []).append(link)
        return found

    def _connect(self, plan: ConnectionPlan, varied: Sequence[str]) -> None:
        for end in (plan.source, plan.target):
            if end not in self.layers:
                raise UnknownNameError(f"In {plan.name}: {unknown('lobe', end, self.layers)}")
        source, target, full = (
            self.layers[plan.source],
            self.layers[plan.target],
            plan.pattern == "full",
        )
        sizes = len(target.neurons), len(source.neurons)
        if plan.fan_in:
            if plan.fan_in > sizes[1] or not {plan.name, plan.source, plan.target}.isdisjoint(
                varied
            ):
                raise SetupError(
                    f"{plan.name} is sparse, so {source.name} needs at least {plan.fan_in} "
                    "neurons, and all founders must have the same genes for it and its lobes."
                )
            sizes = sizes[0], plan.fan_in
        elif not full and sizes[0] != sizes[1]:
            raise SetupError(
                f"{plan.name} is one-to-one, but {source.name} has {sizes[1]} neurons and "
                f"{target.name} has {sizes[0]}."
            )
        if plan.bias_only and target.head is None:
            raise SetupError(f"{plan.name} is bias_only, so it must feed an output lobe.")
        if source.follows and not target.follows and not plan.delay:
            raise SetupError(f"{source.name} runs after the choice, so {plan.name} needs delay=1.")
        versions = sum(other.name == plan.name for other in self.connections)
        start, self.synapses = (
            self.synapses,
            self.synapses + math.prod(sizes[: 1 + (plan.pattern != "one-to-one")]),
        )
        if self.synapses > MAX_SYNAPSES:
            raise SetupError(f"A network can have at most {MAX_SYNAPSES:,} synapses.")
        masked = not {plan.name, plan.source, plan.target}.isdisjoint(varied)
        key = f"{plan.name}#{versions + 1}" if versions else plan.name
        connection = Connection(
            plan, key, source, target, masked, full, slice(start, self.synapses)
        )
        self.connections.append(connection)
        (target.biases if plan.bias_only else target.incoming).append(connection)

    def _order(self) -> list[Layer]:
        sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
        for name, layer in self.layers.items():
            links = layer.incoming + layer.biases
            sorter.add(name, *(link.source.name for link in links if not link.plan.delay))
        try:
            return [self.layers[name] for name in sorter.static_order()]
        except graphlib.CycleError as error:
            raise SetupError(
                f"The connections {'->'.join(error.args[1])} form a cycle. Give one delay=1."
            ) from None


def _add_variant(layers: dict[str, Layer], plan: LobePlan, lobe: Lobe, layout: Layout) -> None:
    neurons, *role = _role(plan, layout)
    layer = layers.setdefault(plan.name, Layer(plan.name, len(layers), neurons, *role))
    if [layer.sense, layer.follows, layer.head] != role:
        raise SetupError(f"The alleles of the lobe {plan.name!r} must have the same source.")
    layer.neurons = max(layer.neurons, neurons, key=len)
    layer.tame &= type(lobe) in (Linear, ShortTermMemory)
    layer.variants.append((plan, lobe, len(neurons)))


def _role(plan: LobePlan, layout: Layout) -> tuple[Any, ...]:
    """A lobe's neurons, the sense that feeds it, the head that it follows, the head it drives."""
    feed = plan.source or plan.name
    if plan.name in layout.heads:
        if plan.source is not None:
            raise SetupError(f"The output lobe {plan.name!r} cannot have a source.")
        return _sized(plan, (layout.heads[feed].labels, None, None, layout.heads[feed]))
    if feed in layout.inputs:
        return _sized(plan, (layout.inputs[feed], feed, None, None))
    if isinstance(head := layout.heads.get(feed), Choice):
        return _sized(plan, (head.labels, None, head, None))
    if plan.source is None and (plan.size or plan.names):
        return _sized(
            plan, (plan.names or tuple(map(str, range(plan.size or 0))), None, None, None)
        )
    raise UnknownNameError(
        f"The lobe {plan.name!r} needs a size, or a sense or head to take its neurons from. "
        + unknown("sense or head", feed, [*layout.inputs, *layout.heads])
    )


def _sized(plan: LobePlan, role: tuple[Any, ...]) -> tuple[Any, ...]:
    if plan.size not in (None, len(role[0])):
        raise SetupError(
            f"The lobe {plan.name!r} takes its {len(role[0])} neurons from the body, so it cannot "
            f"have size={plan.size}."
        )
    return role
