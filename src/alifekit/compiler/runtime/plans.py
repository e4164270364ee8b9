"""A plan: a compiled tick that names its arguments, and so serves every world like its first."""

import ctypes
import sys
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from alifekit.compiler.codegen import kernels
from alifekit.compiler.codegen.planner import CACHED, WIDTHS, Extents
from alifekit.compiler.references import Note, Ref, follow
from alifekit.compiler.runtime.tasks import CompiledTask
from alifekit.compiler.tracing.describing import (
    cached_names,
    describe,
    describe_object,
    describe_shared,
)
from alifekit.compiler.tracing.inventory import plugin_mounts, roots_of
from alifekit.compiler.tracing.purity import Watch
from alifekit.compiler.tracing.tracer import LOCK
from alifekit.core.engine.engine import Engine
from alifekit.core.plugin import overrides
from alifekit.core.registry import is_builtin

KEPT: deque["Plan"] = deque(maxlen=16)  # The plans that were used last come first.


def size_limit(size: int) -> int:
    """The most individuals for whom code that is made for this many will do."""
    return next((most for most in (0, *WIDTHS, CACHED) if size <= most), sys.maxsize)


def signature(engine: Engine) -> list[Any]:
    """All that a trace of any task depends on, but for what a `Plan` notes by itself."""
    found: list[Any] = [engine.replicas, np.geterr()["under"], describe_shared(engine.space)]
    for kind in engine.everything:
        columns = [(k, x.storage, x.shape, x.read_only) for k, x in kind.table.columns.items()]
        size = size_limit(len(kind)) if kind.mobile else 0
        flags = kind.regional, getattr(kind, "sterile", 0), getattr(kind, "counts_births", 0)
        found += [kind.name, type(kind), size, flags, columns]
        found += [describe((x.default, x.options), True) for x in kind.table.columns.values()]
    for context in engine.schedule.all_contexts if engine.schedule else ():
        layout, tables = (
            context.population.layout,
            (context.route_of, context.works, context.claims),
        )
        found += [[*layout.inputs.items()], repr(layout.heads), layout.reward_scale]
        found += [[action.in_turn for action in context.actions.values()]]
        found += [context.rule, *(table.tobytes() for table in tables)]
    for population in engine.populations.values():
        found += [population.pedigree is None, type(population.given_brain)]
        if (genomes := population._binding.genomes) is not None:
            leaves = [store for store, _ in genomes.store.leaves(population._binding.genome)]
            found += [(type(store), store.chores()) for store in leaves]
            if not population.sterile:
                known = len(population.founders), population._natives, genomes.store.shares
                found.append(describe((*known, [store.signature for store in leaves])))
    for mount in plugin_mounts(engine):
        is_idle = (plugin := mount.plugin).interface == "genome" and not overrides(plugin, "update")
        found += [
            mount.path,
            plugin.heritable,
            type(plugin) if is_idle else describe_object(plugin),
        ]
    return found


class Scratch:
    """For each task, what the scratch must hold and must not hold, to go on from it."""

    def __init__(self, tasks: Sequence[CompiledTask]) -> None:
        self.needed: list[list[Note]] = []
        self.unwanted: list[list[tuple[str, Any]]] = []
        needed, unwanted = dict[Note, None](), list[tuple[str, Any]]()
        for task in reversed(tasks):
            for note in (*task.gives, *task.makes):
                needed.pop(note, None)
            if task.forgets:
                needed, unwanted = {}, []
            needed |= dict.fromkeys(task.needs if task.reason is None or task.gate else ())
            unwanted = [*unwanted, *task.misses]
            self.needed.insert(0, [*needed])
            self.unwanted.insert(0, unwanted)
        self._tasks, self._left = [*tasks], dict[tuple[int, int], tuple[bool, list[Note]]]()

    def left_by(self, start: int, stop: int) -> tuple[bool, list[Note]]:
        """Whether the tasks from `start` up to `stop` empty it, and what they leave in it."""
        if (start, stop) not in self._left:
            tasks = self._tasks[start:stop]
            cleared = [number for number, task in enumerate(tasks) if task.forgets]
            notes = [note for task in tasks[max(cleared, default=0) :] for note in task.gives]
            self._left[start, stop] = bool(cleared), notes
        return self._left[start, stop]


class Layout:
    """A plan's operations as the table that `kernels.drive` runs, but for the addresses.

    After a task's gate and the guarded part of its body comes a row that counts its runs.

    Attributes:
        sources: The references that `link` needs the addresses or the values of.
        firsts: The first row of each task, and the number of rows.
        bodies: The row after each task's gate.
        owners: The task of each row.
        splitting: For each row whose loop can be split, where its arguments are.
    """

    def __init__(self, tasks: Sequence[CompiledTask]) -> None:
        self.firsts, self.bodies, self.owners = list[int](), list[int](), list[int]()
        self.splitting: dict[int, slice] = {}
        sources: dict[Ref, int] = {}
        rows, arguments, slots = list[Any](), list[int](), list[tuple[int, int]]()
        for index, task in enumerate(tasks):
            ops: list[Any] = [*task.gate, *task.body]
            ops.insert(len(task.gate) + task.guarded * bool(task.body), None)
            self.firsts.append(len(rows))
            self.bodies.append(len(rows) + len(task.gate))
            self.owners += [index] * len(ops)
            needs, after = sources.setdefault(task.needs_number, len(sources)), len(rows) + len(ops)
            for number, op in enumerate(ops):  # Only a task's first row tests what it needs.
                count = task.needs_count * (not number)
                rows.append(
                    [
                        op.address if op else 0,
                        len(arguments),
                        needs,
                        count,
                        after,
                        index + task.span,
                    ]
                )
                if op and op.splits:
                    span = slice(len(arguments), len(arguments) + len(op.arguments))
                    self.splitting[len(rows) - 1] = span
                for value in op.arguments if op else ():
                    if type(value) is Ref:
                        slots.append((len(arguments), sources.setdefault(value, len(sources))))
                    arguments.append(0 if type(value) is Ref else address_of(value))
        self.firsts.append(len(rows))
        self.sources, self._rows = [*sources], np.array(rows, np.int64)
        self._rows[:, kernels.BEYOND] = np.take(self.firsts, self._rows[:, kernels.BEYOND])
        self._arguments, self._slots = np.array(arguments, np.int64), np.array(slots).T
        self._counting = (self._rows[:, kernels.FUNCTION] == 0).nonzero()[0]

    def link(self, found: Iterable[Any], countdowns: Iterable[int]) -> tuple[Any, Any]:
        """The table and its arguments, given what the `sources` name and each task's countdown."""
        values = np.array([*map(address_of, found)], np.int64)
        table, arguments = self._rows.copy(), self._arguments.copy()
        arguments[self._slots[0]] = values[self._slots[1]]
        table[:, kernels.ARGUMENTS] = arguments.ctypes.data + 8 * table[:, kernels.ARGUMENTS]
        table[:, kernels.NEEDS] = values[table[:, kernels.NEEDS]]
        table[self._counting, kernels.ARGUMENTS] = [*countdowns]
        return table, arguments


_POINTER = ctypes.c_int64.from_address
_NOTHING = np.zeros(1, np.int64)  # A gather may read entry 0 of anything.


def address_of(value: Any) -> int:
    """The address of an array. A whole number stands for itself."""
    if not isinstance(value, np.ndarray):
        return int(value)
    # An array's first field is that address. `ctypes.data` takes ten times as long to give it.
    return _POINTER(id(value if value.size else _NOTHING) + object.__basicsize__).value


class _Slot:
    """Stands for a plugin or a kind, or for its `vars`, in a watch that holds no world."""

    def __init__(self, number: int, is_vars: bool) -> None:
        self.number, self.is_vars = number, is_vars


class Plan:
    """The compiled tasks of a world, with all that they took to be constant.

    Attributes:
        extents: How many rows its buffers need.
        keys: For each task, what it has in common with those whose audit it goes on with.
        loops: For the first task of each turn, the last.
        burst: How many ticks its last world ran in one call.
    """

    def __init__(self, engine: Engine, tasks: list[CompiledTask], extents: Extents) -> None:
        self.tasks, self.extents, self.burst = tasks, extents, 16
        self.scratch, self.layout = Scratch(tasks), Layout(tasks)
        self.loops = {n + task.span: n for n, task in enumerate(tasks) if task.span < 0}
        mounts = plugin_mounts(engine)
        plugins = [(mount.path, type(mount.plugin)) for mount in mounts]
        world = hash((type(engine.space), engine.space.area, engine.replicas, *plugins))
        self.keys = [hash((world, x.name, *(op.code for op in x.body))) for x in tasks]
        self._signature = signature(engine)
        self._facts = {k: x for task in tasks if task.tape for k, x in task.tape.facts.items()}
        self._computed = [  # A mind's cached properties follow from its parameters and the layout.
            (number, name, describe(getattr(one.plugin, name), not is_builtin(type(one.plugin))))
            for number, one in enumerate(mounts)
            if not (one.of_mind and is_builtin(type(one.plugin)))
            for name in cached_names(one.plugin)
            if is_builtin(type(one.plugin))
            or any(task.watch.among([(id(one.plugin), name)], 0) for task in tasks)
        ]
        classes = {
            cls for one in (*(x for _, x in plugins), type(engine.space)) for cls in one.__mro__
        }
        modules = (sys.modules[name] for name in set().union(*(task.modules for task in tasks)))
        self._code = [vars(owner) for owner in (*classes, *modules)]
        self._held = [[*space.values()] for space in self._code]  # So that no `id` is used again.
        self._definitions = self._defined()
        slots = {
            id(vars(owner) if is_vars else owner): _Slot(number, is_vars)
            for number, owner in enumerate(_owners(engine))
            for is_vars in (False, True)
        }
        for task in tasks:
            task.watch = task.watch.moved(lambda old: slots.get(id(old), old))

    def watches_in(self, engine: Engine) -> list[Watch]:
        """Each task's watch, on the plugins of a world that the plan fits."""
        owners = _owners(engine)

        def new(old: Any) -> Any:
            if type(old) is not _Slot:
                return old
            return vars(owners[old.number]) if old.is_vars else owners[old.number]

        watches = [task.watch.moved(new) for task in self.tasks]
        own = {id(one) for owner in owners for one in (owner, vars(owner))}
        for watch in filter(None, watches):
            watch.renew(own)
        return watches

    def _fits(self, engine: Engine, own_signature: list[Any]) -> bool:
        if own_signature != self._signature or self._defined() != self._definitions:
            return False
        mounts, roots = plugin_mounts(engine), roots_of(engine)
        for number, name, old in self._computed:
            plugin = mounts[number].plugin
            if not (is_builtin(type(plugin)) or name in cached_names(plugin)):
                return False  # To work it out now might give another value than in its turn.
            if describe(getattr(plugin, name), not is_builtin(type(plugin))) != old:
                return False
        for path, old in self._facts.items():
            value = follow(roots, path)
            if old != (describe_shared if type(value) is np.ndarray else describe)(value):
                return False
        return not any(watch.changed() for watch in self.watches_in(engine))

    def _defined(self) -> list[int]:
        """Which objects the classes and modules hold that the trace has run."""
        return [id(x) for space in self._code for name, x in space.items() if name[:2] != "__"]


def _owners(engine: Engine) -> list[Any]:
    return [*(mount.plugin for mount in plugin_mounts(engine)), *engine.everything]


def kept_plan(engine: Engine) -> Plan | None:
    """A plan that was made for a world like this one, if there is one."""
    with LOCK:
        own = signature(engine) if KEPT else []
        for plan in [*KEPT]:
            try:
                fits = plan._fits(engine, own)
            except (AttributeError, LookupError):  # It lacks something that the trace used.
                fits = False
            if fits:
                KEPT.remove(plan)
                KEPT.appendleft(plan)
                return plan
    return None
