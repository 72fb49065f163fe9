"""Lets a tool's worker thread have a step done on the window's thread, which alone may touch the project."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from qgis.PyQt.QtCore import QObject, pyqtSignal, pyqtSlot

Result = TypeVar("Result")


class _Caller(QObject):
    asked = pyqtSignal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.asked.connect(self._call)

    @pyqtSlot(object, object)
    def _call(self, step: Callable[[], Any], outcome: Future[Any]) -> None:
        try:
            outcome.set_result(step())
        except Exception as error:
            outcome.set_exception(error)


_caller = _Caller()


def on_main_thread(step: Callable[[], Result]) -> Result:
    """Wait for the step, and return its result. On the main thread itself, it is simply called."""
    outcome: Future[Result] = Future()
    _caller.asked.emit(step, outcome)
    return outcome.result()
