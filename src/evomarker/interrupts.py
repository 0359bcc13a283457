"""Ctrl-C, which Python may raise between any two lines of any library."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def ctrl_c_deferred() -> Iterator[None]:
    """Let this block end before Ctrl-C takes effect. A second press does not wait."""
    usual, pressed = signal.getsignal(signal.SIGINT), False

    def note_press(*_: object) -> None:
        nonlocal pressed
        pressed = True
        signal.signal(signal.SIGINT, usual)

    try:
        with _handled_by(note_press):
            yield
    finally:
        if pressed:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def ctrl_c_never_lost() -> Iterator[None]:
    """Repeat a Ctrl-C that is swallowed in this block, as some imports and all finalisers do."""
    inside = True

    class Press(KeyboardInterrupt):
        def __del__(self) -> None:
            if inside:
                threading.Timer(0.05, _thread.interrupt_main).start()

    def press(*_: object) -> None:
        raise Press

    try:
        with _handled_by(press):
            yield
    finally:
        inside = False


@contextmanager
def ctrl_c_kept_from_children() -> Iterator[None]:
    """The terminal signals workers too. Those started in this block leave it to their parent."""
    if sys.platform == "win32":
        yield  # It has no signal masks to inherit.
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting it later would lift the mask.
    with ctrl_c_deferred():
        usual = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, usual)


@contextmanager
def _handled_by(handler: Callable[..., None]) -> Iterator[None]:
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield  # Nothing is raised in another thread, or in a background job that ignores Ctrl-C.
        return
    signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
