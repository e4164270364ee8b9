"""The stand-in for a plane. All but its search is `PlaneSpace`'s own code, traced."""

from typing import Any

import numpy as np

from alifekit.compiler import planekernels
from alifekit.compiler.mirror import Mirror
from alifekit.compiler.objectkernels import LEAVING
from alifekit.compiler.operations import full
from alifekit.compiler.spaces import TracedSpace, row_of
from alifekit.compiler.tables import TracedTable, column_of
from alifekit.compiler.tape import BOOL, INT, Row, Tape, Untraceable
from alifekit.core.engine.kind import Kind
from alifekit.worlds.plane import PlaneSpace
from alifekit.worlds.search import Nearest

_DOUBLE = np.dtype(np.float64)


class TracedPlane(TracedSpace, PlaneSpace):
    def __init__(self, tape: Tape, mirror: Mirror, real: PlaneSpace) -> None:
        super().__init__(tape, mirror, real)
        self.size, self.wrap, self._kind = real.size, real.wrap, real._kind  # type: ignore[method-assign]

    def _nearest(self, creatures: Any, target: Kind, radius: Any, cone: Any) -> Nearest:
        tape, mirror, count = self._tape, self._mirror, creatures.__len__()
        own: Any = target.table
        moved = type(own) is TracedTable and not tape.stored(own["point"].ids)
        if moved or (target is creatures._kind and creatures._table is not own):
            raise Untraceable("it looks for its own kind after moving, or for its targets' kin")
        view = (0, 0, 0) if cone is None else (np.cos(cone[0]), np.sin(cone[0]), cone[1])
        ours = [row_of(full(count, x, float), float) for x in (*creatures.point, radius, *view)]
        itself = tape.node("row", INT) if target is creatures._kind else tape.constant(-1, INT)
        theirs = [mirror.sizes[target], lambda: target.table.capacity]
        theirs += [column_of(target, name) for name in ("point", "replica")]
        plane = self.size, self.wrap, mirror.engine.replicas, cone is not None
        work = mirror.buffer("sorted", [target], INT, 4), np.zeros(mirror.engine.replicas + 2, INT)
        given = *ours, row_of(creatures.replica), Row(itself), *theirs, *plane, *work
        made = tape.call(
            planekernels.nearest, count.mask, *given, INT, *[_DOUBLE] * 3, may_fail=True
        )
        like = creatures.replica.like
        return Nearest(like(made[:1]), like(np.c_[made[1:3]], float), like(made[3:], float))

    def _lifting(self, objects: Any) -> tuple[Any, ...]:
        tape, state = self._tape, self._mirror.objects[objects._kind].state
        if tape.effects:
            raise Untraceable("it removes objects twice")
        none = tape.node("equal", BOOL, tape.word(state[LEAVING:]), tape.constant(0, INT))
        tape.assume(none, objects._mask)
        return 0, 0, 0, 0, 0
