"""Threads, progress and cancelling for long work.

The caller sets them once, with `working`. Code below it calls `spread`, `stage` and `report`, and
passes nothing along.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TypeVar

from ..errors import Cancelled, InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Called often, from any thread, with the share done. It cancels the work by raising `Cancelled`.
Progress = Callable[[float], object]


@dataclass(frozen=True)
class _Work:
    progress: Progress | None = None
    workers: int | None = None


_current = ContextVar("work", default=_Work())  # noqa: B039 (frozen)


@contextmanager
def working(progress: Progress | None = None, workers: int | None = None) -> Iterator[None]:
    """Within the block, report to `progress` and use at most `workers` threads. None inherits."""
    if workers is not None and (not isinstance(workers, Integral) or workers < 1):
        raise InputError(f"workers must be a whole number from 1; got {workers!r}.")
    outer = _current.get()
    token = _current.set(
        replace(outer, progress=progress or outer.progress, workers=workers or outer.workers)
    )
    try:
        yield
    finally:
        _current.reset(token)


def thread_count() -> int:
    """How many threads the work in hand may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _current.get().workers or cores or 1


def report(share: float) -> None:
    """Say how much of the current stage is done, and let the caller cancel."""
    if progress := _current.get().progress:
        progress(share)


@contextmanager
def stage(start: float, end: float) -> Iterator[None]:
    """Make the block the part of the current stage from `start` to `end`. It never runs backwards."""
    outer = _current.get().progress
    reached = 0.0

    def inner(share: float) -> None:
        nonlocal reached
        reached = max(reached, share)
        if outer:
            outer(start + (end - start) * reached)

    with working(inner):
        report(0)
        yield
        report(1)


def spread(
    task: Callable[[Item], Result], items: Sequence[Item], *, weights: Sequence[float] | None = None
) -> list[Result]:
    """Return ``[task(item) for item in items]``, computed on threads as the whole current stage.

    The items share the threads: a lone item may use them all in its own calls of `spread`.
    """
    sizes = [1.0] * len(items) if weights is None else list(weights)
    total = sum(sizes) or 1.0
    outer, threads = _current.get().progress, thread_count()
    each = max(1, threads // max(1, len(items)))
    done, lock, stopped = 0.0, threading.Lock(), threading.Event()

    def run(item: Item, size: float) -> Result:
        reached = 0.0

        def advance(share: float) -> None:
            nonlocal done, reached
            if stopped.is_set():
                raise Cancelled("The work was stopped.")
            with lock:
                done += max(0.0, share - reached) * size
                reached = max(reached, share)
                if outer:
                    outer(min(1.0, done / total))

        with working(advance, each):
            advance(0)
            result = task(item)
            advance(1)
        return result

    if threads == 1 or len(items) < 2:
        return list(map(run, items, sizes))
    with ThreadPoolExecutor(threads) as pool:
        try:
            return list(pool.map(run, items, sizes))
        finally:
            stopped.set()  # after an error or Ctrl-C, the running tasks end at their next report


def chunks(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` into slices of at most `size`."""
    size = max(1, size)
    return [slice(start, min(count, start + size)) for start in range(0, count, size)]
