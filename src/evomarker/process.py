"""Settings for a process that is evomarker's own: the command, or one of its workers."""

import atexit
import gc
import os
import sys

# Parallelism is across splits, so threads inside a fit would only compete.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def tune_process() -> None:
    os.environ.update(ONE_THREAD)
    sys.unraisablehook = _show_unless_ctrl_c
    # The libraries' million lasting objects make each full collection slow, the last one too.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _show_unless_ctrl_c(lost: "sys.UnraisableHookArgs") -> None:
    if not isinstance(lost.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(lost)
