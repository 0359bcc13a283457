"""Six-job sweeps on the ovarian cohort, with tracking, against another install of evomarker."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time

from common import SHARED

DATA = SHARED / "data/clinical/ovarian_lu2020.csv"
COHORT = ["--data", DATA, "--target", "cancer", "--id", "SUBJECT_ID"]
COHORT += ["--ignore", "paper_split,NEU", "split=repeated_kfold"]
SWEEPS = {
    "formula": ["model=formula", "model.max_markers=1,2,3,4,5,6"],
    "baselines": ["model=logistic,forest,boosting", "seed=0,1"],
}


def seconds(python, words):
    """The CPU time of all the command's processes, and its wall time, in an empty folder."""

    def clocks():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime, time.perf_counter()

    with tempfile.TemporaryDirectory() as folder:
        before = clocks()
        command = [python, "-m", "evomarker", "study", "-m", *COHORT, *words]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return [now - then for now, then in zip(clocks(), before, strict=True)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="the Python of an environment with evomarker 0.1.0")
    parser.add_argument("--sweep", choices=SWEEPS, action="append")
    parser.add_argument("--jobs", default="2")
    parser.add_argument("--repeats", type=int, default=2, help="the first may compile kernels")
    arguments = parser.parse_args()
    if not DATA.exists():
        sys.exit("Skipped: set EVOMARKER_SHARED to the folder of public cohorts.")
    for name in arguments.sweep or SWEEPS:
        words = [*SWEEPS[name], "--jobs", arguments.jobs]
        old, new = (
            min(seconds(python, words) for _ in range(arguments.repeats))
            for python in (arguments.other, sys.executable)
        )
        for clock, then, now in zip(("CPU", "wall"), old, new, strict=True):
            print(f"{name}: {then:.1f} s to {now:.1f} s of {clock} time, {then / now:.2f}x.")
