"""The tracer for a random stream."""

from typing import Any, NoReturn

import numpy as np

from alifekit.compiler.codegen import kernels, native
from alifekit.compiler.references import ref
from alifekit.compiler.tape import INT, Tape, Untraceable
from alifekit.compiler.tracing.arrays import Length, Traced
from alifekit.compiler.tracing.calls import Argument, CallBuilder, call


class TracedStream(Argument):
    """The draws of a `np.random.Generator` that have one number for each creature."""

    def __init__(self, tape: Tape, name: str) -> None:
        self._tape, self._name = tape, name

    def as_argument(self, call: CallBuilder, changes: bool) -> tuple[Any, ...]:
        if call.loop.changes:
            self._tape.written.add(ref("stream", self._name))
        elif ref("stream", self._name) in self._tape.written:
            raise Untraceable("it draws again after a loop that changes the world has drawn")
        if self._name not in self._tape.streams:
            self._tape.streams.append(self._name)
        call.flat += ref("stream", self._name), *native.distributions()
        return ("stream",)

    def random(self, size: Any = None, dtype: Any = float) -> Traced:
        return self._draw("random_standard_uniform_fill", size, np.dtype(dtype))

    def standard_normal(self, size: Any = None, dtype: Any = float) -> Traced:
        return self._draw("random_standard_normal_fill", size, np.dtype(dtype))

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        size, scale = _size(size, scale), _scale(scale)
        return scale * self._draw("random_standard_exponential_fill", size, np.dtype(float))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return _double(loc) + _scale(scale) * self.standard_normal(_size(size, loc, scale))

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        span = _double(high) - _double(low)
        if not np.all(~np.signbit(span) & np.isfinite(span)):
            raise Untraceable("its range is empty or infinite")
        return _double(low) + span * self.random(_size(size, low, high))

    def integers(self, low: Any, high: Any = None, size: Any = None) -> Traced:
        low, high = (0, low.__index__()) if high is None else (low.__index__(), high.__index__())
        if not -(2**61) < low < high < 2**61:
            raise Untraceable("its range is empty or too wide")
        return self._draw("random_bounded_uint64_fill", size, INT, low, high - 1 - low)

    def __getattr__(self, name: str) -> NoReturn:
        raise Untraceable(f"it calls rng.{name}")

    def _draw(self, name: str, size: Any, dtype: Any, low: int = 0, span: int = -1) -> Traced:
        *sizes, count = size if type(size) in (tuple, list) else (size,)
        if type(count) is not Length or dtype.char not in ("fd" if span < 0 else INT.char):
            raise Untraceable("it draws other than one float32 or float64 for each creature")
        tape, function = self._tape, native.distribution(name + "_f" * (dtype.char == "f"))
        given = dtype.type(0), self, function, low, span
        ids = [call(tape, kernels.draw, *given, mask=count.mask)[0].ids for _ in np.ndindex(*sizes)]
        return Traced(tape, np.reshape(ids, (*sizes, 1)), dtype, count.mask)


def _size(size: Any, *parameters: Any) -> Any:
    """The shape of a draw. NumPy refuses parameters that would make it larger."""
    shapes = [x.ids.shape if isinstance(x, Traced) else np.shape(x) for x in parameters]
    counts = [x.shape[-1] for x in parameters if isinstance(x, Traced)]
    if size is None and counts:
        return *np.broadcast_shapes(*shapes)[:-1], counts[0]
    given = (*size[:-1], 1) if type(size) in (tuple, list) else (1,)
    if np.broadcast_shapes(given, *shapes) != given:
        raise Untraceable("its arrays do not line up")
    return size


def _scale(scale: Any) -> Any:
    if not np.all(((scale := _double(scale)) >= 0) & ~np.signbit(scale)):
        raise Untraceable("its scale is below 0")
    return scale


def _double(value: Any) -> Any:
    return value.astype(float) if isinstance(value, Traced) else np.asarray(value, float)
