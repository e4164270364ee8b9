"""Primitives: operations that cannot be traced, and so have a NumPy body and a plain loop."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.parameters import as_names

F = TypeVar("F", bound=Callable[..., Any])
# By thread, what takes the calls of loops and primitives while it is there.
BACKENDS: dict[int, Any] = {}
MAX_LISTED = 50_000_000  # The most entries that a loop may list.


class FallBack(Exception):
    """A compiled form cannot do its work this time, so the NumPy body must."""


@attrs.frozen(eq=False, kw_only=True)
class Loop:
    """A plain loop over arrays, which the compiled engine turns into machine code. See `loop`."""

    function: Callable[..., Any]
    results: Mapping[str, Any]
    work: Mapping[str, Any]
    changes: tuple[str, ...] = attrs.field(converter=as_names)
    updates: tuple[str, ...] = attrs.field(converter=as_names)
    borrows: tuple[str, ...] = attrs.field(converter=as_names)
    checked: bool
    lists: bool = False

    def __attrs_post_init__(self) -> None:
        given, extra = self.parameters, self._extra
        names = self.function.__code__.co_varnames[len(given) : len(given) + len(extra)]
        if names != extra or not self.writes <= {*given, *extra}:
            raise SetupError(
                f"The loop {self.function.__name__} must take its arguments, then its results and "
                "then its work arrays, by the names that it declares: "
                f"({', '.join(['...', *self.changes, *self.updates, *self.borrows, *extra])})."
            )
        for name, one in self.work.items():
            if type(one) is not tuple or len(one) != 2 or not _is_size(one[1]):
                raise SetupError(
                    f"The work array {name} needs a dtype and a number of entries for each "
                    "individual, such as (float, 1)."
                )
        if self.changes and (self.results or self.updates):
            raise SetupError("A loop that changes the world cannot also have results or updates.")

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the arguments that a caller gives."""
        code = self.function.__code__
        return code.co_varnames[: max(code.co_argcount - len(self._extra), 0)]

    @property
    def _extra(self) -> tuple[str, ...]:
        return *self.results, *["total"] * self.lists, *self.work

    @property
    def writes(self) -> set[str]:
        """The names of the parameters that are not read-only."""
        return {*self._extra, *self.changes, *self.updates, *self.borrows}

    def __call__(self, *arguments: Any) -> Any:
        """Runs the loop, and returns its one result or a tuple of them."""
        if backend := BACKENDS.get(threading.get_ident()):
            results = backend.call(self, arguments)
        else:
            results = _in_python(self, arguments, arguments)
        return results[0] if len(results) == 1 else tuple(results) or None


def _is_size(value: Any) -> bool:
    return callable(value) or (type(value) is int and value > 0)


def loop(
    *,
    results: Mapping[str, Any] | None = None,
    work: Mapping[str, Any] | None = None,
    changes: str | tuple[str, ...] = (),
    updates: str | tuple[str, ...] = (),
    borrows: str | tuple[str, ...] = (),
    checked: bool = True,
    lists: bool = False,
) -> Callable[[Callable[..., Any]], Loop]:
    """Declares a plain loop, for a `primitive`.

    Its arguments are arrays, numbers, tuples of those, and a stream whose `random()`,
    `standard_normal()` and `standard_exponential()` it may call. It may use `math`, NumPy's scalar
    functions, constants, plain functions and primitives whose compiled form is one, but makes no
    array. Unless it `changes` something, it may return True to leave the whole hook to NumPy.

    Args:
        results: The dtypes of arrays that it fills, which line up with its first argument. A dtype
            may have a shape, as `(float, 2)`, or be a function of the loop's arguments.
        work: Arrays for its own use, which are zero at first and keep what it leaves in them. Each
            is a dtype and a length: a whole number is so many entries for each individual among
            its arguments, and a function of the arguments gives a fixed length.
        changes: The arguments that it changes in place, such as a field or a stored column. Its
            hook cannot read them afterwards.
        updates: Arguments with an entry for each individual that it changes. It gets copies of
            them, so it may still have results and fall back.
        borrows: Arguments that it writes to, and puts back as they were before it returns. Any
            that are in none of these three are read-only.
        checked: Whether results begin as zeros and must end finite, and every index is checked.
            Without that, a wrong index corrupts memory.
        lists: Whether its results have as many entries as it finds, such as pairs. It then takes
            `total` after them, and puts their number in `total[0]`. If that is more than they have
            room for, it returns True, and later gets more room. No other call shares its work
            arrays, but for those of a fixed length.
    """
    options: dict[str, Any] = {"changes": changes, "updates": updates, "borrows": borrows}
    options["lists"] = lists
    return lambda function: Loop(
        function=function, results=results or {}, work=work or {}, checked=checked, **options
    )


def primitive(compiled_form: Callable[..., Any]) -> Callable[[F], F]:
    """Gives a NumPy function that cannot be traced another form, for the compiled engine.

    That form is a `loop` with the same arguments, or a function that can be traced and may call
    loops. The two must give the same bits, and draw the same random numbers.
    """

    def decorate(body: F) -> F:
        @functools.wraps(body)
        def call(*arguments: Any) -> Any:
            if BACKENDS and (backend := BACKENDS.get(threading.get_ident())):
                return backend.run(compiled_form, body, arguments)
            return body(*arguments)

        call.compiled_form = compiled_form  # type: ignore[attr-defined]
        return cast(F, call)

    return decorate


def constant(method: F) -> F:
    """Marks a method of a space whose result is the same in every tick, so it is not traced."""

    @functools.wraps(method)
    def call(self: Any, *arguments: Any) -> Any:
        if BACKENDS and (backend := BACKENDS.get(threading.get_ident())):
            return backend.constant(self, method, arguments)
        return method(self, *arguments)

    return cast(F, call)


def tracer() -> Any:
    """What is tracing this thread's task, if anything is."""
    backend = BACKENDS.get(threading.get_ident())
    return None if isinstance(backend, type) else backend


def numpy_only(reason: str) -> None:
    """Keeps the task that reaches this line on NumPy, for the reason that `explain` then gives."""
    if BACKENDS and (backend := BACKENDS.get(threading.get_ident())):
        backend.refuse(reason)


@contextmanager
def using(backend: Any) -> Iterator[None]:
    """Within this, the thread's loops and primitives go to a backend, or with None to NumPy."""
    before = BACKENDS.pop(thread := threading.get_ident(), None)
    BACKENDS.update({thread: backend} if backend else {})
    try:
        yield
    finally:
        BACKENDS.pop(thread, None)
        BACKENDS.update({thread: before} if before else {})


def uncompiled_loops() -> Any:
    """Within this, the NumPy engine runs each primitive's loop, in Python, in place of its body."""
    return using(Uncompiled)


def leaves(value: Any) -> Iterator[Any]:
    """The values in some nested tuples."""
    for item in value:
        yield from leaves(item) if isinstance(item, tuple) else [item]


def result_type(declared: Any, arguments: tuple[Any, ...]) -> np.dtype[Any]:
    """One of a loop's `results`, as a dtype with the shape for one individual."""
    is_function = callable(declared) and not isinstance(declared, type)
    dtype: np.dtype[Any] = np.dtype(declared(*arguments) if is_function else declared)
    return dtype


def _plain(value: Any, is_written: bool) -> Any:
    """An argument as a loop gets it."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_plain(item, is_written) for item in value)
    if isinstance(value, np.ndarray):
        (value := value.view(np.ndarray)).flags.writeable &= is_written
    return value


def outputs_for(loop: Loop, arguments: tuple[Any, ...]) -> tuple[list[Any], list[Any]]:
    """New arrays for a loop's results, and for its work."""
    own = (
        x for name, x in zip(loop.parameters, arguments, strict=True) if name not in loop.borrows
    )
    lengths = (one.shape[-1] for one in leaves((*own,)) if isinstance(one, np.ndarray))
    first, types = next(lengths), [result_type(one, arguments) for one in loop.results.values()]
    total = first + 16 + sum(lengths if any(type(n) is int for _, n in loop.work.values()) else ())
    results = [np.zeros((*one.shape, first), one.base) for one in types]
    work = [
        np.zeros(size(*arguments) if callable(size) else size * total, dtype)
        for dtype, size in loop.work.values()
    ]
    return results, work


def _in_python(loop: Loop, arguments: tuple[Any, ...], given: Iterable[Any]) -> list[Any]:
    """Calls a loop with its results and work arrays after the `given` ones."""
    results, work = outputs_for(loop, arguments)
    if not loop.lists:
        if loop.function(*given, *results, *work):
            raise FallBack
        return results
    total, room = np.array([1024]), 0
    while total[0] > room:
        room = int(total[0])
        results = [np.zeros((*one.shape[:-1], room), one.dtype) for one in results]
        if loop.function(*given, *results, total, *work) and not room < total[0] <= MAX_LISTED:
            raise FallBack
    return [one[..., : total[0]] for one in results]


class Uncompiled:
    """Runs loops in Python, where every index is checked. Tests compare that with the bodies."""

    @staticmethod
    def run(form: Callable[..., Any], body: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        streams = [one for one in arguments if isinstance(one, np.random.Generator)]
        states = [rng.bit_generator.state for rng in streams]
        try:
            return form(*arguments)
        except FallBack:
            for rng, state in zip(streams, states, strict=True):
                rng.bit_generator.state = state
            return body(*arguments)

    @staticmethod
    def call(loop: Loop, arguments: tuple[Any, ...]) -> list[Any]:
        named = dict(zip(loop.parameters, arguments, strict=True))
        given = {name: _plain(one, name in loop.writes) for name, one in named.items()}
        given |= {name: np.array(named[name]) for name in loop.updates}
        results = _in_python(loop, arguments, given.values())
        for name in loop.updates:
            named[name][...] = given[name]
        return results

    @staticmethod
    def constant(owner: Any, method: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        return method(owner, *arguments)

    @staticmethod
    def refuse(reason: str) -> None:
        pass
