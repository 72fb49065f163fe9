"""Threads, processes, progress and cancelling for long work.

The caller sets them once, with `working`. Code below it calls `distributed`, `in_parallel` and `checkpoint`,
and passes nothing along. Progress follows from those calls: each piece of work takes a share of what is left.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from operator import call
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from ..errors import Cancelled, InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Called often, from any thread, with the share done. It cancels the work by raising `Cancelled`.
Progress = Callable[[float], object]
# Starts a pool of processes on this machine, or gives None if it cannot. Its `shutdown` ends them at once.
Processes = Callable[[], Executor | None]

FEWEST_FOR_PROCESSES = (
    8  # fewer items stay on threads: they are either quick, or large enough for threads to help
)
TRIAL, WORTH_PROCESSES = 0.1, 0.8  # seconds; processes take half of one to start
MOST_PROCESSES = 16  # each takes about 100 MB before it starts work
FEW_CORES = 4  # on these the caller is one of the workers; on more it is kept busy handing out the work


@dataclass
class _Meter:
    progress: Progress
    done: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class _Pool:
    start: Processes
    executor: Executor | None = None  # once it has been started


@dataclass
class _Work:
    meter: _Meter | None = None
    workers: int | None = None
    left: float = 0.0  # of the whole meter, for this piece of work to fill
    stops: tuple[threading.Event, ...] = ()  # set when a task beside this one fails
    executor: Executor | None = None  # the user's
    processes: _Pool | None = None

    def take(self, share: float) -> float:
        taken = self.left * share
        self.left -= taken
        return taken


_current = ContextVar("work", default=_Work())  # noqa: B039 (it has nothing left to take)
_waiting = ContextVar[tuple[list[Callable[[], object]], ...]]("waiting", default=())


@contextmanager
def _as_current(work: _Work) -> Iterator[None]:
    token = _current.set(work)
    try:
        checkpoint()
        yield
        advance(1)
    finally:
        _current.reset(token)


@contextmanager
def working(
    progress: Progress | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    processes: Processes | None = None,
) -> Iterator[None]:
    """Within the block, report to `progress` and use at most `workers` cores. None inherits."""
    if workers is not None and (not isinstance(workers, Integral) or workers < 1):
        raise InputError(f"workers must be a whole number from 1; got {workers!r}.")
    outer = _current.get()
    meter, left = (_Meter(progress), 1.0) if progress else (outer.meter, outer.take(1))
    has_fewer_workers = (
        workers is not None and workers < thread_count()
    )  # then the outer processes are too many
    pool = _Pool(processes) if processes else None if has_fewer_workers else outer.processes
    with _as_current(
        _Work(meter, workers or outer.workers, left, outer.stops, executor or outer.executor, pool)
    ):
        yield


@contextmanager
def stage(share: float) -> Iterator[None]:
    """Give the block a share of the progress that is left. It is for the main steps of a whole run."""
    outer = _current.get()
    with _as_current(replace(outer, left=outer.take(share))):
        yield


@contextmanager
def meanwhile(task: Callable[[], object]) -> Iterator[None]:
    """Have a task done by the end of the block: beside work in it that asks for `waiting_work`, or after."""
    token = _waiting.set((*_waiting.get(), [task]))
    try:
        yield
        if rest := waiting_work():
            with stage(0.5):
                rest()
    finally:
        _waiting.reset(token)


def waiting_work() -> Callable[[], object] | None:
    """Take over the tasks of `meanwhile` that nobody has begun, as one that does them in order."""
    tasks = [each.pop() for each in _waiting.get() if each]
    return (lambda: [task() for task in tasks]) if tasks else None


def advance(share: float) -> None:
    """Count a share of the progress that is left as done, and let the caller cancel."""
    work = _current.get()
    if any(stop.is_set() for stop in work.stops):
        raise Cancelled("The work was stopped.")
    if meter := work.meter:
        with meter.lock:
            meter.done += work.take(share)
            meter.progress(min(1.0, round(meter.done, 9)))


def checkpoint() -> None:
    """Let the caller cancel."""
    advance(0)


def in_steps(items: Collection[Item], share: float = 0.25) -> Iterator[Item]:
    """Yield each item, and count a `share` of the progress left as done by the end of the last."""
    for done, item in enumerate(items):
        yield item
        advance(share / (len(items) - share * done))


def thread_count() -> int:
    """How many threads the work in hand may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _current.get().workers or cores or 1


def process_count() -> int:
    """How many processes work for the caller."""
    cores = thread_count()
    return cores - 1 if cores <= FEW_CORES else min(cores, MOST_PROCESSES)


def has_processes() -> bool:
    return _current.get().processes is not None


def in_parallel(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    weights: Sequence[float] | None = None,
    share: float = 0.25,
) -> list[Result]:
    """Return ``[task(item) for item in items]``, computed on threads as a `share` of the progress left.

    The items share the threads: a lone item may use them all in its own calls of `in_parallel`.
    """
    if not items:
        return []
    sizes = [1.0] * len(items) if weights is None else list(weights)
    outer, threads, stop = _current.get(), thread_count(), threading.Event()
    unit, each = outer.take(share) / (sum(sizes) or 1), max(1, threads // max(1, len(items)))

    def run(item: Item, size: float) -> Result:
        with _as_current(_Work(outer.meter, each, unit * size, (*outer.stops, stop))):
            return task(item)

    if threads == 1 or len(items) < 2:
        return list(map(run, items, sizes))
    with ThreadPoolExecutor(threads) as pool:
        try:
            return list(pool.map(run, items, sizes))
        finally:
            stop.set()  # after an error or Ctrl-C, the running tasks end at their next checkpoint


def distributed(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    weights: Sequence[float] | None = None,
    share: float = 0.25,
    local: bool = False,
    beside: Callable[[], object] | None = None,
) -> list[Result]:
    """Like `in_parallel`, for a task and items that can be pickled. Put the longest first.

    They go to the user's executor, unless they are `local` and need this machine's files. Many small items
    spend their time in Python, which threads do not share, so they go to processes: those that are
    running, or new ones if a trial takes long. `beside` is other work, which is done here meanwhile.
    """
    work, tried = _current.get(), list[Result]()
    with stage(share):
        if work.executor and not local:
            return _submitted(work.executor, task, items, beside)
        if (pool := work.processes) and thread_count() > 1 and len(items) >= FEWEST_FOR_PROCESSES:
            start = last = now = time.monotonic()
            while not pool.executor and items and now - start < TRIAL:
                with stage(1 / len(items)):
                    tried.insert(0, task(items[-1]))
                items, last, now = items[:-1], now, time.monotonic()
            if not pool.executor and (now - last) * len(items) > WORTH_PROCESSES:
                pool.executor = pool.start()
            if executor := pool.executor:
                try:
                    return _shared(executor, partial(_on_cores, 1, task), items, beside) + tried
                except BaseException:
                    pool.executor = None
                    executor.shutdown()  # or its tasks go on writing into a folder that is being removed
                    raise
        tasks: list[Callable[[], Any]] = [partial(_on_cores, thread_count(), call, beside)] if beside else []
        sizes = [*(weights or [1] * len(items))][: len(items)]
        sizes, first = [max(sizes, default=1)] * len(tasks) + sizes, len(tasks)
        tasks += [partial(task, item) for item in items]
        return in_parallel(call, tasks, weights=sizes, share=1)[first:] + tried


def _on_cores(count: int, task: Callable[[Item], Result], item: Item) -> Result:
    with working(workers=count):
        return task(item)


def _submitted(
    executor: Executor,
    task: Callable[[Item], Result],
    items: Sequence[Item],
    beside: Callable[[], object] | None,
) -> list[Result]:
    """All items go to the user's executor at once, since it may have any number of workers."""
    futures, finished = [], SimpleQueue[Future[Result]]()
    try:
        for item in items:
            futures.append(executor.submit(task, item))
            futures[-1].add_done_callback(finished.put)
        if beside:
            with stage(0.5):
                beside()
        _await(finished, len(items))
    finally:
        for future in futures:
            future.cancel()
    return [future.result() for future in futures]


def _shared(
    pool: Executor,
    task: Callable[[Item], Result],
    items: Sequence[Item],
    beside: Callable[[], object] | None,
) -> list[Result]:
    """Our processes take items from the front as they come free, and the caller takes them from the back."""
    futures, finished = [Future[Result]() for _ in items], SimpleQueue[Future[Result]]()
    waiting, left = deque(range(len(items))), len(items)

    def send_next() -> None:
        with suppress(IndexError):
            at = waiting.popleft()
            try:
                futures[at] = pool.submit(task, items[at])
            except RuntimeError as error:  # the pool has broken
                futures[at].set_exception(error)
            futures[at].add_done_callback(receive)

    def receive(future: Future[Result]) -> None:
        if future.exception():
            waiting.clear()
        finished.put(future)
        send_next()

    try:
        # With many items, each process has its next one at hand. With few, that would leave others idle.
        for _ in range(process_count() * (2 if len(items) > 16 * thread_count() else 1)):
            send_next()
        if beside:
            with stage(0.5):
                beside()
        while thread_count() <= FEW_CORES:
            try:
                at = waiting.pop()
            except IndexError:
                break
            with stage(1 / (len(waiting) + process_count() + 1)):
                futures[at].set_result(task(items[at]))
            left -= 1
        _await(finished, left)
    finally:
        waiting.clear()
    return [future.result() for future in futures]


def _await(finished: SimpleQueue[Future[Result]], left: int) -> None:
    while left:
        checkpoint()
        with suppress(Empty):
            finished.get(timeout=0.2).result()  # an error stops the work now, not after the rest
            advance(1 / left)
            left -= 1


def chunks(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` into slices of at most `size`."""
    size = max(1, size)
    return [slice(start, min(count, start + size)) for start in range(0, count, size)]
