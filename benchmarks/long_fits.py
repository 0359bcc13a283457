"""Each learner on large synthetic cohorts: its CPU time, and the wait for Ctrl-C.

    python benchmarks/long_fits.py 100000x50 300x25000 [--models svm_k1 mlp] [--seconds 10]

A fit is stopped after `--seconds` of CPU time. Overrides such as `model.max_evaluations=20` go
after `--set`.
"""

import argparse
import signal
import time
from contextlib import suppress

import numpy as np
from scale import MODELS
from synthetic import laboratory
from threadpoolctl import threadpool_limits

from evomarker.config.compose import compose_study
from evomarker.config.methods import build_learner


def watched_fit(learner, X, y, most_seconds):
    """The CPU seconds of a fit, whether it ended, and the longest that a signal had to wait."""
    heard, ended = [time.process_time()], False

    def hear(*_):
        heard.append(time.process_time())
        if heard[-1] - heard[0] > most_seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, hear)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    with suppress(KeyboardInterrupt):
        ended = learner.fit(X, y) is learner
    signal.setitimer(signal.ITIMER_REAL, 0)
    heard.append(time.process_time())
    return heard[-1] - heard[0], ended, np.diff(heard).max()


def measure(shape, options):
    X, y = laboratory(0, *map(int, shape.split("x")))
    print(f"\n{shape:16}   CPU s  longest wait")
    for model in options.models:
        methods = compose_study([f"model={model}", *options.set]).methods
        learner = build_learner(methods[0], methods).set_params(random_state=0)
        watched_fit(learner, X.iloc[:40, :3], y[:40], 0.1)  # Loads the kernels.
        seconds, ended, wait = watched_fit(learner, X, y, options.seconds)
        taken = f"{'' if ended else '>'}{seconds:.2f}"
        print(f"{model:16}{taken:>8}{wait:14.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="+", metavar="ROWSxCOLUMNS")
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS, metavar="MODEL")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--set", nargs="+", default=[])
    options = parser.parse_args()
    with threadpool_limits(1):
        for shape in options.shapes:
            measure(shape, options)
