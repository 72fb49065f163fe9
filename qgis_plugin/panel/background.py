"""Work off the window's thread, of which only the latest request counts."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any

from qgis.PyQt.QtCore import QObject, pyqtSignal

from levelset_geo.hosting import Cancelled, LevelsetError, working

Step = tuple[Callable[[Any], object], Any]  # what to call on the window's thread, and with what


class LatestTask(QObject):
    """Runs a generator of steps. A new request cancels the one before, whose steps are then dropped."""

    _arrived = pyqtSignal(object, object)

    def __init__(self, on_error: Callable[[LevelsetError], object]) -> None:
        super().__init__()
        self._on_error = on_error
        self._thread = ThreadPoolExecutor(1)
        self._request: object = None
        self._work: Future[None] | None = None
        self._arrived.connect(self._deliver)

    @property
    def is_busy(self) -> bool:
        return self._request is not None

    def start(self, steps: Iterator[Step]) -> None:
        self._request = steps
        self._work = self._thread.submit(self._run, steps)

    def stop(self, *, and_wait: bool = False) -> None:
        self._request = None
        if and_wait and self._work:
            wait([self._work])

    def _run(self, steps: Iterator[Step]) -> None:
        def cancel_if_outdated(share: float) -> None:
            if self._request is not steps:
                raise Cancelled

        try:
            with suppress(Cancelled), working(cancel_if_outdated):
                for show, result in steps:
                    self._arrived.emit(steps, partial(show, result))
        except Exception as error:
            self._arrived.emit(steps, partial(self._fail, error))
        self._arrived.emit(steps, self.stop)

    def _deliver(self, steps: object, show: Callable[[], object]) -> None:
        if steps is self._request:
            show()

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, LevelsetError):
            raise error  # a fault of ours, for QGIS to report
        self._on_error(error)
