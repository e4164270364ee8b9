"""Tracers for the numbers that are the same for all individuals, but change between ticks."""

from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from alifekit.compiler.codegen import kernels
from alifekit.compiler.references import Ref, ref
from alifekit.compiler.tape import BOOL, INT, TRUE, Tape, Untraceable
from alifekit.compiler.tracing.arrays import UFUNC_METHODS, Length, Traced
from alifekit.compiler.tracing.calls import call
from alifekit.compiler.tracing.shared import Shared

# The ticks from now at which a test of the time is tried, to find its usual answer.
_AHEAD = np.r_[0:1000, 2**36]


def number(tape: Tape, source: Ref) -> Shared:
    """One number of the runtime state, as an array for a loop."""
    return Shared.of(tape, [source], (), INT, 1)


class Flag:
    """A number of the runtime state that is taken to be 0, which a guard then checks."""

    def __init__(self, tape: Tape, source: Ref) -> None:
        self._tape, self._source = tape, source

    def __bool__(self) -> bool:
        tape = self._tape
        if self._source in tape.written:
            raise Untraceable("it asks whether anyone is dying after it has killed")
        tape.require(tape.node("equal", BOOL, tape.scalar(self._source), tape.constant(0, INT)))
        return False


class Counter:
    """A count that the engine keeps. A task that tests it does nothing while it is 0.

    As a number, it is what it was when the task began.
    """

    kind = int

    def __init__(self, tape: Tape, source: Ref) -> None:
        self._tape, self._source = tape, source

    def __bool__(self) -> bool:
        self._tape.needs = self._source
        return True

    def nodes_among(self, array: Traced, dtype: np.dtype[Any]) -> Any:
        return array.like([self._tape.scalar(self._source)], INT).astype(dtype, copy=False).ids

    def __gt__(self, other: int) -> bool:
        return bool(self) and other == 0

    def __iadd__(self, length: Length, factor: int = 1) -> "Counter":
        target = number(self._tape, self._source)
        call(self._tape, kernels.add_count, target, factor, mask=length.mask)
        return self

    def __isub__(self, length: Length) -> "Counter":
        return self.__iadd__(length, -1)


class Uniform(NDArrayOperatorsMixin):
    """The tick, or a number that is worked out from it.

    Attributes:
        samples: Its values in some ticks to come. A test of it is taken to give its usual answer.
        is_weak: Whether it is one of Python's numbers, whose type yields to an array's.
    """

    def __init__(self, value: Traced, samples: Any, is_weak: bool) -> None:
        self.tape, self._value, self.samples, self.is_weak = value.tape, value, samples, is_weak
        self.dtype = value.dtype

    @classmethod
    def tick(cls, tape: Tape, now: int) -> "Uniform":
        return cls(
            Traced(tape, [tape.scalar(ref("number", "tick"))], INT, TRUE), now + _AHEAD, True
        )

    @property
    def kind(self) -> Any:
        """Its dtype or, if it yields to an array's, Python's class."""
        return {"i": int, "f": float}.get(self.dtype.kind * self.is_weak, self.dtype)

    def nodes_among(self, array: Traced, dtype: np.dtype[Any]) -> Any:
        value = array.like(self._value.ids, self.dtype)
        if self.dtype.kind == "i" and dtype.kind in "iu" and dtype != self.dtype:
            ((value >= 0) & (value <= min(np.iinfo(dtype).max, 2**62))).assume()
        return value.astype(dtype, copy=False).ids

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(one, Shared) for one in (*inputs, *options.get("out", ()))):
            return NotImplemented
        if method != "__call__" or any(isinstance(one, Traced) for one in inputs):
            return UFUNC_METHODS[method](ufunc, *inputs, **options)
        return self._with(ufunc, inputs, is_weak=False)

    def __bool__(self) -> bool:
        tape, holds = self.tape, self._value.astype(bool).ids.item()
        waiting, usual = [holds], bool(2 * np.count_nonzero(self.samples) > len(self.samples))
        for node in (tape.nodes[number] for number in waiting):
            waiting += set(node.inputs) - set(waiting)
            if node.op == "result":
                raise Untraceable("it uses `if` on a function of the tick")
        tape.tests_time = True
        tape.require(holds if usual else tape.negated(holds))
        return usual

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it needs world.tick as a plain number")

    __float__ = __int__ = __index__ = __repr__ = __hash__ = __array__

    def __pow__(self, other: Any) -> NoReturn:
        raise Untraceable("it uses `**` on a function of the tick, where np.power would compile")

    __rpow__ = __ipow__ = __pow__

    def __invert__(self, *_: Any) -> NoReturn:
        raise Untraceable("it uses `~`, `<<` or `>>` on a function of the tick")

    __lshift__ = __rlshift__ = __ilshift__ = __rshift__ = __rrshift__ = __irshift__ = __invert__

    def _with(self, ufunc: Any, inputs: Any, is_weak: bool) -> "Uniform":
        if any(not isinstance(one, Uniform) and np.ndim(one) for one in inputs):
            raise Untraceable("it mixes world.tick with a plain array")
        operands = [x._value if is_weak and isinstance(x, Uniform) else x for x in inputs]
        if is_weak and ufunc.__name__ in ("add", "subtract", "multiply", "negative"):
            operands = [x.astype(INT) if getattr(x, "dtype", 0) == BOOL else x for x in operands]
        value = UFUNC_METHODS["__call__"](ufunc, *operands, among=self._value)
        with np.errstate(all="ignore"):
            samples = ufunc(*(getattr(one, "samples", one) for one in inputs))
            sizes = [np.abs(getattr(one, "samples", one)).max() * 1.0 for one in inputs]
        if value.dtype.kind == "i" and (np.prod if ufunc is np.multiply else max)(sizes) > 2**53:
            raise Untraceable("it makes a number from world.tick that may be too large")
        return self._like(value, samples, is_weak)

    def _like(self, value: Traced, samples: Any, is_weak: bool) -> "Uniform":
        return Uniform(value, samples, is_weak)


class Own(Uniform):
    """One of Python's numbers that differs from row to row, as a parameter of an allele does."""

    def __init__(self, value: Traced, sample: Any, is_weak: bool = True) -> None:
        super().__init__(value, np.atleast_1d(sample), is_weak)

    def __bool__(self) -> NoReturn:
        raise Untraceable("it uses `if` on a gene's parameter")

    def _like(self, value: Traced, samples: Any, is_weak: bool) -> "Own":
        if value.dtype.kind == "i":  # Python's own whole numbers do not overflow.
            (abs(value) < 2**31).assume()
        return Own(value, samples, is_weak)


def _operator(name: str, ufunc: Any, reflected: bool = False) -> None:
    """Gives `Uniform` one of Python's operators, which keeps Python's numbers so."""

    def operate(self: Uniform, *others: Any) -> Any:
        inputs = (*others, self) if reflected else (self, *others)
        if all(
            type(x) in (bool, int, float) or (isinstance(x, Uniform) and x.is_weak) for x in inputs
        ):
            return self._with(ufunc, inputs, is_weak=True)
        return ufunc(*inputs)

    setattr(Uniform, f"__{name}__", operate)


for _name, _ufunc in {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}.items():
    for _prefix in ("", "i", "r"):
        _operator(_prefix + _name, _ufunc, _prefix == "r")
for _name, _test in {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "neg": np.negative,
    "pos": np.positive,
    "abs": np.absolute,
}.items():
    _operator(_name, _test)
