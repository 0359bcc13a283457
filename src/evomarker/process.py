"""Settings of the whole process, most of them only for evomarker's own command and workers."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Parallelism is across splits, so threads inside a fit would only compete.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def tune_process() -> None:
    os.environ.update(ONE_THREAD)
    sys.unraisablehook = _show_unless_ctrl_c
    # The libraries' million lasting objects make each full collection slow, the last one too.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@contextmanager
def gc_paused() -> Iterator[None]:
    """While a wide model's many small objects are made. They hold no cycles, and yet would set off
    collections of the whole process, which take as long as the fit."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def make_printing_safe() -> None:
    """Neither a name that the terminal cannot show nor a reader that has left stops the work."""
    if not isinstance(stream := sys.stdout, io.TextIOWrapper):
        return
    if stream.isatty():
        stream.reconfigure(errors="backslashreplace")
    else:
        pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(
            pipe, stream.encoding, "backslashreplace", line_buffering=True
        )


class _Pipe(io.FileIO):
    """Drops what is written once its reader, such as `head`, has had enough."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _show_unless_ctrl_c(lost: "sys.UnraisableHookArgs") -> None:
    if not isinstance(lost.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(lost)
