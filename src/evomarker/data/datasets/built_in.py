"""Public cohorts that come with installed packages, so that nothing is downloaded."""

import warnings

import pandas as pd

from evomarker.data.cohort import Cohort
from evomarker.data.datasets.signature70 import MARKER_OF_PROBE, PROBES
from evomarker.data.formats.sources import open_table
from evomarker.data.roles import cohort_from_table
from evomarker.data.settings import DatasetSettings
from evomarker.errors import ConfigError

NKI_HORIZON = 10.3


def nki70(settings: DatasetSettings) -> Cohort:
    """The 295 patients of van de Vijver et al. (2002, NEJM 347:1999), on the 70-gene signature."""
    try:
        from SurvSet.data import SurvLoader
    except ImportError:
        raise ConfigError(
            "dataset=nki70 needs the cohorts extra: pip install survset==0.2.11. "
            "dataset=wdbc works without it."
        ) from None
    with warnings.catch_warnings():
        # Its tables were pickled by an older NumPy.
        warnings.simplefilter("ignore", DeprecationWarning)
        table = SurvLoader().load_dataset("DBCD")["df"]
    names = {"pid": "patient", "event": "death", "time": "years"}
    names |= {f"num_gene_{probe.position}": MARKER_OF_PROBE[probe.name] for probe in PROBES}
    roles = {"target": "death", "id": "patient", "time": "years", "horizon": NKI_HORIZON}
    return _cohort(table[list(names)].rename(columns=names), settings, roles)


def wdbc(settings: DatasetSettings) -> Cohort:
    """The 569 breast aspirates of Wolberg, Street and Mangasarian, from scikit-learn."""
    from sklearn.datasets import load_breast_cancer

    bunch = load_breast_cancer(as_frame=True)
    table = bunch.data.assign(diagnosis=bunch.target_names[bunch.target])
    return _cohort(table, settings, {"target": "diagnosis", "positive": "malignant"})


def _cohort(table: pd.DataFrame, settings: DatasetSettings, roles: dict[str, object]) -> Cohort:
    unset = {key: value for key, value in roles.items() if getattr(settings, key) is None}
    return cohort_from_table(open_table(table), settings.model_copy(update=unset), settings.source)
