"""Changing a setting of the whole process for a while, safely from several threads."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from threading import Lock


class SharedSetting:
    """A context manager that blocks on any threads may be inside at once.

    If each block saved and restored the setting itself, one that began second and ended last would
    restore the changed value for good. Here the first block to begin enters `change()`, and the
    last to end leaves it.
    """

    def __init__(self, change: Callable[[], AbstractContextManager[object]]) -> None:
        self._change = change
        self._lock = Lock()
        self._undo = ExitStack()
        self._n_inside = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                self._undo.enter_context(self._change())
            self._n_inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                self._undo.close()
