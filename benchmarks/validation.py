"""Validate NKI models on TRANSBIG and GSE3494, and Rotterdam models on GBSG.

python benchmarks/validation.py OUT
"""

import sys
from pathlib import Path

from common import SHARED

from evomarker.cli.main import main

DATA = SHARED / "data"


def run(command, *words):
    print(f"\n$ evomarker {command} {' '.join(map(str, words))}")
    own = ["tracking=none", "--jobs", "1"] if command == "study" else []
    assert main([command, *map(str, words), *own]) == 0


if __name__ == "__main__":
    if not DATA.exists():
        sys.exit("Skipped: set EVOMARKER_SHARED to the folder of public cohorts.")
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    expression = DATA / "expression"
    transbig = ["--data", expression / "transbig307_70genes.csv"]
    transbig += ["--target", "os_event", "--time", "os_years"]
    gse3494 = ["--data", expression / "gse3494_250_signature_subset.csv"]
    gse3494 += ["--target", "dss_event", "--time", "dss_days", "--horizon", "3762"]
    gse3494 += ["--probe-map", expression / "signature70_to_affymetrix.csv", "--standardise"]
    for name, choice in (("nki", "dataset=nki70"), ("paper", "experiment=vanneschi2011")):
        run("study", choice, "--out", out / name)
        run("validate", out / name, *transbig, "--out", out / f"{name}-transbig")
        run("validate", out / name, *transbig, "--standardise", "--out", out / f"{name}-scaled")
        run("validate", out / name, *gse3494, "--out", out / f"{name}-gse3494")
    run("study", "dataset=rotterdam", "--out", out / "rotterdam")
    run("validate", out / "rotterdam", "dataset=gbsg", "--out", out / "gbsg")
