"""A made-up laboratory export of the size of Winkler's, so that the pipeline runs anywhere.

No patient in it exists. Its effects are planted, so results on it say nothing about medicine.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from evomarker.data.laboratory.settings import Analyte
from evomarker.errors import ConfigError

ID_PREFIX = "SYNTHETIC-"
PATIENTS, SAMPLES = 20_819, 48_580


class Cancer(NamedTuple):
    """`effects` shift each analyte's logarithm, in standard deviations."""

    share: float
    codes: tuple[str, ...]
    effects: Mapping[str, float]


CANCERS = {
    "breast": Cancer(
        0.013, ("C50.4", "C50.9"), {"CA 15-3": 1.6, "CEA": 0.9, "HB": -0.6, "AST": 0.5}
    ),
    "melanoma": Cancer(0.014, ("C43.5", "C44.3"), {"S-100": 1.5, "LD37": 0.8, "CLYA": -0.5}),
    "respiratory": Cancer(
        0.034,
        ("C32.0", "C34.1", "C34.9"),
        {"CYFRA": 1.6, "NSE": 1.0, "SCC": 0.8, "CRP": 0.9, "WBC": 0.6},
    ),
    "other": Cancer(0.02, ("C18.7", "C61", "C25.0"), {"CEA": 1.0, "CA 19-9": 1.0}),
}
_BENIGN_SHARE = 0.025
_BENIGN_CODES = ("D24", "I10", "J44.9", "K80.2", "L82", "N40")
_MARKERS = (
    "AFP",
    "C724",
    "CA 125",
    "CA 15-3",
    "CA 19-9",
    "CEA",
    "CYFRA",
    "fPSA",
    "NSE",
    "PSA",
    "PSAQ",
    "S-100",
    "SCC",
    "TPS",
)
_FIRST_DAY = np.datetime64("2005-01-01")


class Export(NamedTuple):
    results: pd.DataFrame
    diagnoses: pd.DataFrame
    patients: pd.DataFrame


def synthetic_export(
    analytes: Mapping[str, Analyte], seed: int = 0, size: int = PATIENTS
) -> Export:
    """An export for `size` patients, of the analytes that have a range and a unit."""
    ranged = {
        name: one for name, one in analytes.items() if one.range and one.unit and name != "AGE"
    }
    if not ranged:
        raise ConfigError("The synthetic export needs analytes with ranges. Use dataset=breast.")
    rng = np.random.default_rng(seed)
    shares = [*(cancer.share for cancer in CANCERS.values()), _BENIGN_SHARE]
    condition = rng.choice(len(shares) + 1, size, p=[*shares, 1 - sum(shares)])
    ids = pd.Index([f"{ID_PREFIX}{number:06d}" for number in range(1, size + 1)])
    patient, day = _visits(rng, size)
    first_day = day[np.searchsorted(patient, np.arange(size))]

    diagnosed = np.flatnonzero(condition <= len(CANCERS))
    code_lists = [*(cancer.codes for cancer in CANCERS.values()), _BENIGN_CODES]
    diagnoses = pd.DataFrame(
        {
            "patient": ids[diagnosed],
            "date": _dates(first_day[diagnosed] + rng.integers(-10, 26, len(diagnosed))),
            "code": [str(rng.choice(code_lists[index])) for index in condition[diagnosed]],
        }
    )
    female = rng.random(size) < np.where(condition == 0, 0.99, 0.52)
    age = rng.normal(58 + 5 * (condition < len(CANCERS)), 14).clip(18, 99).round()
    patients = pd.DataFrame({"patient": ids, "AGE": age, "SEX": np.where(female, "f", "m")})

    values = _values(rng, ranged, condition, patient)
    sample, analyte = np.nonzero(~np.isnan(values))
    units, unit_names = pd.factorize(pd.Index([one.unit for one in ranged.values()]))
    results = pd.DataFrame(
        {
            "patient": pd.Categorical.from_codes(patient[sample], ids),
            "date": _dates(day).take(sample),
            "analyte": pd.Categorical.from_codes(analyte, pd.Index(ranged)),
            "value": values[sample, analyte],
            "unit": pd.Categorical.from_codes(units[analyte], unit_names),
        }
    )
    return Export(results, diagnoses, patients)


def _dates(days: np.ndarray) -> pd.Categorical:
    return pd.Categorical((_FIRST_DAY + days).astype(str))


def _visits(rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's patient and day. Some follow the last by a day, some by weeks or months."""
    returning = rng.integers(size, size=round(size * SAMPLES / PATIENTS) - size)
    patient = np.sort(np.concatenate([np.arange(size), returning]))
    wait = rng.choice([1, 12, 90], len(patient), p=[0.08, 0.42, 0.5])
    elapsed = np.cumsum(rng.geometric(1 / wait))
    elapsed -= elapsed[np.searchsorted(patient, patient)]
    return patient, rng.integers(15, 1200, size)[patient] + elapsed


def _values(
    rng: np.random.Generator,
    ranged: Mapping[str, Analyte],
    condition: np.ndarray,
    patient: np.ndarray,
) -> np.ndarray:
    """A row a sample. Whether a test is ordered depends on the visit, and not on the diagnosis."""
    effects = np.zeros((len(CANCERS) + 2, len(ranged)))
    for index, cancer in enumerate(CANCERS.values()):
        effects[index] = [cancer.effects.get(name, 0) for name in ranged]
    usual = 0.7 * rng.standard_normal((len(condition), len(ranged))) + effects[condition]
    z = usual[patient] + 0.7 * rng.standard_normal((len(patient), len(ranged)))
    low, high = np.array([one.range for one in ranged.values()]).T
    marker = np.isin(list(ranged), _MARKERS)
    values = low + (high - low) * np.where(marker, 0.1 * np.exp(0.8 * z), 0.3 * np.exp(0.4 * z))
    step = 10.0 ** (3 - np.floor(np.log10(high - low)))
    thoroughness = rng.uniform(0.7, 1.3, (len(patient), 1))
    ordered = rng.random(z.shape) < np.where(marker, 0.31, 0.66) * thoroughness
    return np.where(ordered, np.round(values * step) / step, np.nan)
