"""Worker processes for the library and the command. The plugin keeps to threads."""

import ctypes
import multiprocessing.connection
import multiprocessing.resource_tracker
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from loky import cpu_count
from loky.process_executor import ProcessPoolExecutor, TerminatedWorkerError

from .core import ONE_THREAD
from .core.work import Progress, has_processes, process_count, thread_count, working


@contextmanager
def running(
    progress: Progress | None = None, workers: int | None = None, executor: Executor | None = None
) -> Iterator[None]:
    """Like `working`, with processes that start if the work is worth it, and end with the block."""
    if workers is None and not has_processes() and (allowed := cpu_count()) < thread_count():
        workers = allowed  # a container may see more cores than its quota lets it use
    with ExitStack() as started:

        def pool() -> Executor | None:
            try:
                return started.enter_context(_pool(process_count()))
            except (OSError, NotImplementedError):  # a sandbox may allow no semaphores
                return None

        with working(progress, workers, executor, pool if _may_start() and not has_processes() else None):
            yield


def _may_start() -> bool:
    """Not within another pool's worker, nor where Python is part of a program, which would start again."""
    return multiprocessing.parent_process() is None and Path(sys.executable).name.lower().startswith("python")


class _Workers(ProcessPoolExecutor):
    def shutdown(self, wait: bool = True, kill_workers: bool = True) -> None:
        """Nobody waits for a task by then, so one that is under way is broken off."""
        super().shutdown(wait, kill_workers)


@contextmanager
def _pool(count: int) -> Iterator[Executor]:
    """loky's processes, unlike Python's own, do not run the user's script again."""
    (lifeline, held), threads = multiprocessing.Pipe(duplex=False), set(threading.enumerate())
    pool = _Workers(count, initializer=_begin, initargs=(lifeline,), env=ONE_THREAD)
    try:
        with ThreadPoolExecutor(1) as starter:  # Ctrl-C breaks off only the main thread
            starter.submit(_start, pool).result()
        yield pool
    except TerminatedWorkerError as error:
        raise MemoryError(
            "A worker process was stopped, most likely for memory. Use fewer workers."
        ) from error
    finally:
        pool.shutdown()
        held.close()
        for thread in set(threading.enumerate()) - threads:
            if thread.name == "QueueFeederThread":  # it frees a semaphore as it ends, or else the exit warns
                thread.join(timeout=1)


def _start(pool: Executor) -> None:
    """The first task starts all the workers. They inherit that Ctrl-C is held off, so it cannot hit them
    while Python is still loading."""
    if sys.platform == "win32":
        ignore_ctrl_c = partial(ctypes.windll.kernel32.SetConsoleCtrlHandler, None)
        ignore_ctrl_c(True)
        try:
            pool.submit(int)
        finally:
            ignore_ctrl_c(False)
    else:
        multiprocessing.resource_tracker.ensure_running()  # its start would lift the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        pool.submit(int)


def _begin(lifeline: Any) -> None:
    """A worker leaves Ctrl-C to its caller, and ends if the caller is killed."""

    def watch() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")  # the caller could not filter them; what users need comes back as notes
    threading.Thread(target=watch, daemon=True).start()
