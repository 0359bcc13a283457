"""How soon `evomarker predict` answers, how it scales, and what saving a model costs.

The model and patients are synthetic. The peer is the script that one would write by hand: pandas
reads the file, NumPy computes the same formula, and pandas writes the results, but no notes.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import cpu_seconds

from evomarker.data.formats.csv_out import write_csv
from evomarker.model.storage import load_model, save_model

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from synthetic_models import linear_model, marker_formula

BY_HAND = """
import numpy as np, pandas as pd
t = pd.read_csv("patients.csv", dtype={"id": str})
t = t.fillna({"CA-125": 14.2, "HE4": 53, "CEA": 1.3, "Age": 47})
score = (-5.83 + 0.412 * np.log(t["CA-125"].clip(2.1, 1800)) + 1.07 * np.log(t.HE4 / t.CEA)
         - 0.031 * np.maximum(50 - t.Age, 0) + 0.64 * (t.Menopause == "yes"))
predicted = np.where(score > 0, "malignant", "benign")
out = {"id": t.id, "score": score, "risk": 1 / (1 + np.exp(-score)), "predicted": predicted}
pd.DataFrame(out).to_csv("by_hand.csv", index=False)
"""
PREDICT = "-m evomarker predict model.json --data patients.csv --id id --out risks.csv"


def patients(n_rows):
    rng = np.random.default_rng(0)
    values = (0.1 + rng.lognormal([3, 4.5, 0.5, 3.8], [1, 0.5, 0.8, 0.2], (n_rows, 4))).round(2)
    values[rng.random(values.shape) < 0.03] = np.nan
    table = pd.DataFrame(values, columns=["CA-125", "HE4", "CEA", "Age"])
    ids = [f"P{row:07}" for row in range(n_rows)]
    return table.assign(Menopause=rng.choice(["no", "yes"], n_rows), id=ids)


def process_seconds(arguments, folder):
    """The CPU time of a whole Python process, start-up included."""
    before, one_thread = os.times(), {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command, environment = [sys.executable, *arguments], os.environ | one_thread
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def time_predict(folder):
    save_model(marker_formula(), folder / "model")
    print(f"{'rows':>10} {'predict':>8} {'--explain':>10} {'by hand':>8} {'ratio':>6}")
    for n_rows in (1, 1_000_000):
        write_csv(patients(n_rows), folder / "patients.csv")
        explained = process_seconds([*PREDICT.split(), "--explain"], folder)
        ours = process_seconds(PREDICT.split(), folder)
        peer = process_seconds(["-c", BY_HAND], folder)
        risks = [pd.read_csv(folder / name).risk for name in ("risks.csv", "by_hand.csv")]
        scored = risks[0].notna()
        assert scored.mean() > 0.9999
        np.testing.assert_allclose(*(risk[scored] for risk in risks), atol=1e-12)
        print(f"{n_rows:>10,} {ours:>7.2f}s {explained:>9.2f}s {peer:>7.2f}s {ours / peer:>6.2f}")


def time_storage(model, folder):
    saving, file = cpu_seconds(lambda: save_model(model, folder / "timed"), repeats=3)
    loading, _ = cpu_seconds(lambda: load_model(file), repeats=3)
    pickling, _ = cpu_seconds(lambda: (folder / "peer").write_bytes(pickle.dumps(model)), 3)
    print(
        f"{len(model.inputs):>6,} markers: save {1e3 * saving:.1f} ms "
        f"({saving / pickling:.1f} x pickle, which checks nothing), load {1e3 * loading:.1f} ms"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_predict(Path(scratch))
        for model in (marker_formula(), linear_model(25_000)):
            time_storage(model, Path(scratch))
