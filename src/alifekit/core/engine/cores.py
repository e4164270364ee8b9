"""Using several cores. Only machine code goes to other threads, and never any Python."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from alifekit.core.parameters import whole_number

MAX_WORKERS = 1024
T = TypeVar("T")
Call = Callable[[], int]
# Some work in Python, which yields each long call of machine code and is sent what that returns.
Steps = Generator[Call, int, T]
_LIMIT = ContextVar("workers", default=0)
_PYTHON, _HOLDS_PYTHON = threading.RLock(), ContextVar("holds_python", default=False)


def checked_workers(workers: int | None) -> int | None:
    """Checks a number of workers. None leaves the choice to `worker_count`."""
    return None if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)


def worker_count() -> int:
    """How many threads may run machine code: by default, one for each core of this process."""
    if hasattr(os, "sched_getaffinity"):
        return _LIMIT.get() or len(os.sched_getaffinity(0))
    return _LIMIT.get() or os.cpu_count() or 1


@contextmanager
def using_workers(workers: int | None) -> Iterator[None]:
    """Sets `worker_count` within a block, and for this thread alone. None changes nothing."""
    token = _LIMIT.set(checked_workers(workers) or _LIMIT.get())
    try:
        yield
    finally:
        _LIMIT.reset(token)


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Of the threads that are within this, one runs Python while the others run machine code.

    A cluster's worker may have several threads, and a user's Python may not be safe on two at once.
    """
    with _PYTHON:
        token = _HOLDS_PYTHON.set(True)
        try:
            yield
        finally:
            _HOLDS_PYTHON.reset(token)


def finish(steps: Steps[T]) -> T:
    """Does some work on this thread."""
    resume, value, lets_go = steps.send, cast(Any, None), _HOLDS_PYTHON.get()
    while True:
        try:
            call = resume(value)
        except StopIteration as end:
            return cast(T, end.value)
        if lets_go:
            _PYTHON.release()
        try:
            resume, value = steps.send, call()
        except BaseException as error:
            resume, value = cast(Any, steps.throw), error
        if lets_go:
            _PYTHON.acquire()


def finish_all(works: Iterable[Steps[T]]) -> list[T]:
    """Does several pieces of work, with their machine code side by side. Returns their values."""
    works = [*works]
    if (count := min(worker_count(), len(works))) < 2:
        return [*map(finish, works)]
    values: dict[int, T] = {}
    running: dict[Future[int], int] = {}

    def advance(number: int, value: Any) -> None:
        try:
            running[started(pool, works[number].send(value))] = number
        except StopIteration as end:
            values[number] = end.value

    waiting = [*range(len(works))][::-1]
    with ThreadPoolExecutor(count) as pool, using_workers(1):
        while waiting or running:
            if done := [future for future in running if future.done()]:
                advance(running.pop(done[0]), done[0].result())
            elif waiting and len(running) < count:
                advance(waiting.pop(), None)
            else:
                wait(running, return_when=FIRST_COMPLETED)
    return [values[number] for number in range(len(works))]


def started(pool: ThreadPoolExecutor, call: Call) -> "Future[int]":
    """Has an idle thread of a pool make a call, and returns once it has begun.

    Otherwise that thread would wait for Python's lock for as long as this one is busy.
    """
    (begun := threading.Lock()).acquire()

    def begin() -> int:
        begun.release()
        return call()

    future = pool.submit(begin)
    begun.acquire()
    return future
