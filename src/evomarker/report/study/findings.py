"""What the parts of a study's report share: the standings, and the method that it features."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from evomarker.errors import StudyFolderError
from evomarker.evaluation.comparison import held_out_ratio
from evomarker.evaluation.decision import DecisionSettings
from evomarker.evaluation.external import metric_intervals
from evomarker.evaluation.predictions import Predictions
from evomarker.model.model import Model
from evomarker.report.study.standings import Standings
from evomarker.results.folder import StudyFolder
from evomarker.results.records import FitRecord, MethodRecord
from evomarker.stats.intervals import Estimate

# The spread between fewer splits than this is itself mostly noise.
ENOUGH_SPLITS = 4
_MOST_TO_TAKE_IN = 30
_NEARLY_ALL = 0.95


@dataclass(frozen=True, eq=False)
class Scored:
    """A method's predictions for patients that it never saw.

    Attributes:
        rows: The cohort's row of each prediction. Repeated splits repeat a row.
        overlap: Test rows for each training row, where there are several splits.
    """

    name: str
    predictions: Predictions
    rows: np.ndarray
    splits: np.ndarray
    overlap: float = 0.0


class Findings:
    def __init__(self, folder: StudyFolder) -> None:
        if not folder.fits:
            raise StudyFolderError(f"{folder.path} has no finished fit. Run its study again.")
        self.folder = folder
        self.methods: dict[str, MethodRecord] = {one.name: one for one in folder.record.methods}
        self.standings = Standings(
            folder.results,
            folder.config["primary_metric"],
            [name for name, one in self.methods.items() if one.leaky],
        )
        self.fits: dict[str, list[FitRecord]] = defaultdict(list)
        for fit in folder.fits:
            self.fits[fit.method].append(fit)

    @property
    def n_splits(self) -> int:
        return len(self.folder.record.split_labels)

    @cached_property
    def decision(self) -> DecisionSettings:
        return DecisionSettings(**self.folder.config["decision"])

    @cached_property
    def readable(self) -> list[str]:
        """The methods that give a formula: `formula`, then the best first, and long ones last."""
        names = [
            name
            for name in self.standings.order
            if self.fits[name][0].formula is not None
            and not self.methods[name].leaky
            and self.methods[name].about.role != "null"
        ]
        sizes = dict(zip(names, self.standings.means(names, "n_markers"), strict=True))
        return sorted(names, key=lambda name: (name != "formula", sizes[name] > _MOST_TO_TAKE_IN))

    @property
    def featured(self) -> str:
        """The method whose model is shown or, where none is readable, the best."""
        return (self.readable or self.standings.order)[0]

    @cached_property
    def model(self) -> Model | None:
        """The featured method's readable model, refitted on all patients."""
        if self.readable and self.folder.model_file(self.featured):
            return self.folder.model(self.featured)
        return None

    def candidates(self, method: str) -> int:
        """How many inputs the method could choose from."""
        cohort = self.folder.cohort
        return {
            "covariates": len(cohort.covariates),
            "no_tumour_markers": cohort.X.shape[1] - len(cohort.tumour_markers),
        }.get(self.methods[method].settings.get("inputs", ""), cohort.X.shape[1])

    def selects(self, method: str) -> bool:
        """Whether the method chooses a panel, rather than reading nearly every input or none."""
        used = self.standings.estimate(method, "n_markers").value
        chooses = 0 < used < _NEARLY_ALL * self.candidates(method)
        return chooses and self.methods[method].about.selects_markers

    def estimate(self, metric: str) -> Estimate:
        """Of the featured method."""
        return self._single_split.get(metric) or self.standings.estimate(self.featured, metric)

    @cached_property
    def _single_split(self) -> dict[str, Estimate]:
        """One split has no spread between splits, but its test patients can be resampled."""
        if self.n_splits > 1:
            return {}
        found = metric_intervals(self.scored(self.featured).predictions, np.random.default_rng(0))
        return {metric: Estimate(*values) for metric, *values in found.to_numpy()}

    def scored(self, method: str) -> Scored:
        cohort, table = self.folder.cohort, self.folder.predictions
        table = table[table["method"] == method]
        rows = table["row"].to_numpy()
        if cohort.outcome.binary:
            scores = table["score"].to_numpy(float)
            risks = np.column_stack([1 - table["risk"], table["risk"]])
        else:
            scores, risks = (_by_class(table, kind, cohort.classes) for kind in ("score", "risk"))
        predictions = Predictions(
            outcome=cohort.outcome.take(rows),
            predicted=table["predicted"].to_numpy(),
            scores=scores,
            risks=risks,
            weights=table["weight"].to_numpy(float),
            patients=cohort.groups[rows],
            decision=self.decision,
        )
        splits, overlap = table["split"].to_numpy(), held_out_ratio(self.folder.results)
        return Scored(self.standings.label(method), predictions, rows, splits, overlap)


@lru_cache(maxsize=1)
def findings_of(folder: StudyFolder) -> Findings:
    """The page and the terminal share one, as a single split's bootstrap can take seconds."""
    return Findings(folder)


def _by_class(table: pd.DataFrame, kind: str, classes: tuple[str, ...]) -> np.ndarray:
    return table[[f"{kind}_{index}" for index in range(len(classes))]].to_numpy(float)
