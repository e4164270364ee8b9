"""Tracers for arrays with one entry for each creature, and for their length and row numbers.

None of them can become a Python number or a real array, so nothing turns constant unnoticed.
"""

from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from alifekit.compiler.references import Domain
from alifekit.compiler.tape import BOOL, INT, SPENT, TRUE, Tape, Untraceable
from alifekit.core.state.arrays import Array

# What `operations.py` supplies: ufuncs by method, and other functions and methods by name.
UFUNC_METHODS: dict[str, Callable[..., Any]] = {}
FUNCTIONS: dict[str, Callable[..., Any]] = {}
_MAY_OVERFLOW = frozenset({"add", "subtract", "multiply", "square", "cast"})
_METHODS = frozenset("all any argmax argmin clip cumsum max mean min prod round sum take".split())


class Indirect:
    """A tracer that is no `Traced`, but gives one where it meets an array."""

    __slots__ = ()

    def traced(self) -> "Traced":
        raise NotImplementedError


def direct(value: Any) -> Any:
    """A `Traced` for an `Indirect` array, and any other value as it is."""
    return value.traced() if isinstance(value, Indirect) else value


class Length:
    """The number of individuals in a mask, which differs from tick to tick.

    That of a whole `domain` makes it what the task loops over, once it is used as a size.
    """

    def __init__(self, tape: Tape, mask: int, domain: Domain | None = None) -> None:
        self.tape, self._mask, self._domain = tape, mask, domain

    @property
    def mask(self) -> int:
        if self._domain is not None:
            self.tape.enter(self._domain)
        return self._mask

    @property
    def domain(self) -> Domain | None:
        return self._domain

    def __bool__(self) -> bool:
        if self._mask not in (TRUE, self.tape.gate):
            self.tape.assume_none(self.mask)
            return False
        return True

    def __eq__(self, other: object) -> bool:
        if type(other) is Length and other.mask == self.mask:
            return True
        return not self if type(other) is int and other == 0 else self.__index__() == other

    def __index__(self) -> int:
        return self._domain if type(self._domain) is int else self._refuse()

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise Untraceable("it needs the number of creatures as a plain number")

    __lt__ = __le__ = __gt__ = __ge__ = __add__ = __radd__ = __sub__ = __rsub__ = _refuse
    __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __array__ = __repr__ = _refuse


class Rows(Indirect):
    """The row numbers of a `mask`, counted among those of the mask `base`."""

    def __init__(self, tape: Tape, mask: int, base: int = TRUE) -> None:
        self.tape, self.mask, self.base = tape, mask, base

    def __len__(self) -> Any:
        return Length(self.tape, self.mask)

    size = property(__len__)

    def traced(self) -> "Traced":
        if self.base != TRUE:
            self.__array__()
        return Traced(self.tape, [self.tape.node("row", INT)], INT, self.mask)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is np.ndarray and not key.size:
            return key
        return Rows(self.tape, selected(key, self.mask), self.base)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it works with row numbers")

    __iter__ = __bool__ = __eq__ = __array__

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self if function is np.atleast_1d else self.__array__()


def selected(key: Any, among: int) -> int:
    """The mask of those whom an index picks from the creatures of the mask `among`."""
    if type(key) is slice and key == slice(None):
        return among
    if type(key) is Rows and key.base == among:
        return key.mask
    if isinstance(key, Traced) and (key.dtype, key.ndim, key.mask) == (BOOL, 1, among):
        return key.tape.both(among, key.ids.item())
    raise Untraceable("it picks creatures by something other than a mask")


class Traced(NDArrayOperatorsMixin):
    """An array whose last axis is the creatures of a mask.

    It holds a real array of node numbers, in which that axis has length 1. So NumPy itself does
    the broadcasting and slicing, and views alias as they would.
    """

    __slots__ = ("dtype", "ids", "mask", "tape")

    def __init__(self, tape: Tape, ids: Any, dtype: Any, mask: int) -> None:
        self.tape, self.dtype, self.mask = tape, np.dtype(dtype), mask
        self.ids: Array = np.asarray(ids, np.intp)

    def like(self, ids: Any, dtype: Any = None) -> "Traced":
        """Other nodes, for the same creatures."""
        return Traced(self.tape, ids, self.dtype if dtype is None else dtype, self.mask)

    def nodes_of(self, value: Any, dtype: np.dtype[Any]) -> Array:
        """The nodes of something that meets this array, cast to a type."""
        if hasattr(type(value), "nodes_among"):  # It is the same for all.
            return value.nodes_among(self, dtype)  # type: ignore[no-any-return]
        if isinstance(value := direct(value), Traced):
            if value.mask != self.mask:
                raise Untraceable("it mixes arrays of different creatures")
            return value.astype(dtype, copy=False).ids
        exact = type(value) in (int, float) and dtype.kind == np.dtype(type(value)).kind
        values = np.asarray(value, dtype) if exact else np.asarray(value)
        if values.ndim == 1 and len(values) == self.tape.domain != 1 and self.mask == TRUE:
            return np.array([self.tape.load(values.astype(dtype), dtype)], np.intp)
        if values.shape[-1:] not in ((), (1,)) or values.dtype.kind not in "biuf":
            raise Untraceable("it uses an array that is not the same for every creature")
        if type(value) is int and dtype.kind == "u":
            values = np.asarray(value, dtype)  # It raises if the number does not fit.
        nodes = [self.tape.constant(one, dtype) for one in values.astype(dtype).flat]
        return np.array(nodes, np.intp).reshape(values.shape)

    def each(self, op: str, dtype: Any, *operands: Array, detail: Any = None) -> "Traced":
        """One operation on each entry of some arrays of nodes, broadcast together."""
        node, dtype = self.tape.node, np.dtype(dtype)
        if len({operand.shape for operand in operands}) > 1:
            operands = tuple(np.broadcast_arrays(*operands))
        entries = zip(*[operand.ravel().tolist() for operand in operands], strict=True)
        ids = np.array([node(op, dtype, *inputs, detail=detail) for inputs in entries], np.intp)
        if dtype.kind == "f" and op in _MAY_OVERFLOW and ids.size:
            given = self.tape.nodes[operands[0].item(0)].dtype
            if op != "cast" or (given.kind == "f" and given.itemsize > dtype.itemsize):
                self.tape.arithmetic.update({(one, self.mask): None for one in ids.tolist()})
        return self.like(ids.reshape(operands[0].shape), dtype)

    def assume(self) -> None:
        """Has it checked that these booleans hold for all its creatures."""
        for node in self.ids.ravel().tolist():
            self.tape.assume(node, self.mask)

    # What an ndarray has

    @property
    def shape(self) -> tuple[Any, ...]:
        return (*self.ids.shape[:-1], Length(self.tape, self.mask))

    @property
    def size(self) -> Any:
        return self.shape[0] if self.ndim == 1 else self.shape[-1].__index__()

    @property
    def ndim(self) -> int:
        return self.ids.ndim

    @property
    def flags(self) -> Any:
        return self.ids.flags

    def setflags(self, write: bool) -> None:
        self.ids.setflags(write=write)

    def __len__(self) -> Any:
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        return (self[index] for index in range(self.shape[0]))

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it puts a column into a plain array or number")

    __float__ = __int__ = __index__ = __repr__ = __array__

    def __bool__(self) -> NoReturn:
        raise Untraceable("it uses `if` on a column")

    def __pow__(self, power: Any) -> Any:
        """As an array's operator does, it takes shortcuts that `np.power` may not."""
        if type(power) in (int, float) and power in (2, 0.5) and self.dtype.kind == "f":
            return np.square(self) if power == 2 else np.sqrt(self)
        if self.dtype == BOOL:
            raise Untraceable("it takes a power of booleans")
        return np.power(self, power)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in _METHODS:
            raise Untraceable(f"it uses an array's {name}")
        return lambda *args, **kwargs: FUNCTIONS[name](self, *args, **kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method not in UFUNC_METHODS:
            raise Untraceable(f"it calls np.{ufunc.__name__}.{method}")
        return UFUNC_METHODS[method](ufunc, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function.__name__ not in FUNCTIONS or function.__module__ != "numpy":
            raise Untraceable(f"it calls np.{function.__name__}")
        return FUNCTIONS[function.__name__](*args, **kwargs)

    def __getitem__(self, key: Any) -> "Traced":
        if self.ndim == 1 and isinstance(key, Traced) and key.dtype != BOOL:
            return FUNCTIONS["shared"](self)[key]  # type: ignore[no-any-return]
        if options := self._options(key, several=self.ndim == 2):
            result = options[0][0]
            for values, chosen in options[1:] or options:
                result = FUNCTIONS["where"](chosen, values, result)
            return result.copy()
        leading, mask = self._split(key)
        if mask is None:
            return self.like(self.ids[leading])
        self.tape.reordered |= self.ndim > 1
        return Traced(self.tape, self.ids[leading].copy(), self.dtype, mask)

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.ndim == 1 and isinstance(key, Traced) and key.dtype != BOOL:
            return FUNCTIONS["shared"](self).__setitem__(key, value)  # type: ignore[no-any-return]
        picks = self._picks(key)
        if picks is not None and FUNCTIONS["put_slots"](self, picks, key[-1], value):
            return
        if options := self._options(key):
            (given := options[0][0].copy())[...] = value
            for number, (kept, chosen) in enumerate(options):
                self[..., number, :][..., key[-1]] = FUNCTIONS["where"](chosen, given, kept)
            return
        if isinstance(key, Traced) and key.ndim > 1 and key.ids.shape == self.ids.shape:
            if key.dtype != BOOL or isinstance(value, Traced) or np.ndim(value):
                raise Untraceable("it writes an array through a mask of several axes")
            self[...] = FUNCTIONS["where"](key, np.array(value).astype(self.dtype), self)
            return
        leading, mask = self._split(key)
        target = Traced(self.tape, self.ids[leading], self.dtype, mask or self.mask)
        if SPENT in (new := target.nodes_of(value, self.dtype)):
            raise Untraceable(
                "it reads a column after changing it through neighbours, a target or a loop"
            )
        if target.mask != self.mask:
            old, where = target.ids, self.tape.where
            pairs = zip(np.broadcast_to(new, old.shape).flat, old.flat, strict=True)
            new = np.reshape([where(target.mask, int(a), int(b)) for a, b in pairs], old.shape)
        self.ids[leading] = new

    def copy(self) -> "Traced":
        return self.like(self.ids.copy())

    def fill(self, value: Any) -> None:
        self[...] = value

    def astype(self, dtype: Any, order: str = "K", *, copy: bool = True) -> "Traced":
        self.tape.reordered |= order not in ("K", "C")
        if (dtype := np.dtype(dtype)) == self.dtype:
            return self.copy() if copy else self
        if self.dtype.kind == "f" and dtype.kind in "iu":  # Out of range, processors differ.
            high = min(np.iinfo(dtype).max, 2**62)
            ((self > (-1 if dtype.kind == "u" else -high)) & (self < high)).assume()
        return self.each("cast", dtype, self.ids)

    def view(self, dtype: Any = None) -> "Traced":
        if dtype is None:
            return self.like(self.ids.view())
        if self.dtype != BOOL or np.dtype(dtype).itemsize != 1:
            raise Untraceable("it views an array's bytes as another type")
        (values := self.astype(dtype)).setflags(write=False)
        self.setflags(write=False)  # A write to either would have to show in the other.
        return values

    def reshape(self, *shape: Any) -> "Traced":
        shape = shape[0] if type(shape[0]) in (tuple, list) else shape
        if type(shape[-1]) is not Length or shape[-1].mask != self.mask:
            raise Untraceable("it reshapes the creatures' axis")
        if -1 in shape[:-1] and self.mask not in (TRUE, self.tape.gate):  # NumPy raises for nobody.
            raise Untraceable("it reshapes with -1 for only some of the creatures")
        return self.like(self.ids.reshape(*shape[:-1], 1))

    def nonzero(self) -> tuple[Rows]:
        return (Rows(self.tape, selected(self.astype(bool), self.mask), self.mask),)

    def _picks(self, key: Any, several: bool = False) -> "Traced | None":
        """The `picks` of an index such as `[..., picks, rows]`: one row of them, or `several`."""
        if type(key) is not tuple or [*map(type, key[-1:])] != [Rows]:
            return None
        if len(key) < 2 or not isinstance(picks := key[-2], Traced):
            return None
        whole = key[:-2] == (...,) or (len(key) == 2 == self.ndim)
        if not whole or (picks.ndim != 1 and not several) or picks.dtype.kind not in "iu":
            raise Untraceable("it indexes with several arrays at once")
        ((picks >= 0) & (picks < self.ids.shape[-2])).assume()
        return picks

    def _options(self, key: Any, several: bool = False) -> list[tuple["Traced", Any]]:
        """For such an index: each slice that can be picked, and by whom."""
        if (picks := self._picks(key, several)) is None:
            return []
        return [(self[..., n, :][..., key[-1]], picks == n) for n in range(self.ids.shape[-2])]

    def _split(self, key: Any) -> tuple[tuple[Any, ...], int | None]:
        """An index for `ids`, and the mask that it selects if it selects creatures."""
        parts = list(key) if type(key) is tuple else [key]
        used = sum(part is not None and part is not Ellipsis for part in parts)
        if used < self.ndim and not any(part is Ellipsis for part in parts):
            parts.append(Ellipsis)
        last, mask = parts[-1], None
        if last is Ellipsis and used < self.ndim:
            leading = parts[:-1]
        elif last is Ellipsis:
            return self._split(tuple(parts[:-1]))
        else:
            mask, leading = selected(last, self.mask), parts[:-1]
            mask, parts[-1] = None if type(last) is slice else mask, slice(None)
        numbers = [isinstance(part, int | np.integer) for part in leading]
        plain = [part is None or part is Ellipsis or type(part) is slice for part in leading]
        if not all(a or b for a, b in zip(numbers, plain, strict=True)):
            self.tape.reordered = True
            if mask is not None or any(np.ndim(part) > 1 for part in leading):
                raise Untraceable("it indexes with several arrays at once")
        elif mask is not None and any(numbers) and any(plain):
            raise Untraceable("its index would move the creatures' axis")
        return tuple(parts), mask
