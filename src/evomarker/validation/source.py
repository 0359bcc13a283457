"""The models to validate: one file, or all that a study fitted."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from evomarker.errors import ConfigError, StudyFolderError, suggest
from evomarker.evaluation.decision import DecisionSettings
from evomarker.model.model import Model
from evomarker.model.storage import load_model
from evomarker.report.study.findings import Findings
from evomarker.results.folder import StudyFolder


@dataclass(frozen=True)
class Frozen:
    """A model on disk. `split` is None for a final model, which was fitted on all patients."""

    method: str
    split: int | None
    path: Path
    markers: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Source:
    """Models of one outcome. They are loaded one at a time, as a study's forests are large.

    Attributes:
        models: The method that the study features comes first, and then the best in the study.
        first: One of them, for what they all share.
        categories: The markers that the models read as categories.
        training_auc: Each method's held-out AUC in its own study, where that is known.
    """

    name: str
    models: list[Frozen]
    first: Model
    categories: frozenset[str]
    training_auc: dict[str, float]
    study_id: str | None
    study: StudyFolder | None = None
    leaky: frozenset[str] = frozenset()
    decision: DecisionSettings = field(default_factory=DecisionSettings)

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(map(str, self.first.classes))

    @property
    def horizon(self) -> float | None:
        """A survival model names its horizon in its classes."""
        if self.study:
            return self.study.check.horizon
        named = re.fullmatch(r"event by (\d+(?:\.\d+)?(?:e[+-]\d+)?)", self.classes[-1])
        return float(named[1]) if named else None

    @cached_property
    def markers(self) -> list[str]:
        return list(dict.fromkeys(name for model in self.models for name in model.markers))

    @property
    def units(self) -> Mapping[str, str | None]:
        if self.study:
            return self.study.cohort.units
        return {one.name: one.unit for one in self.first.inputs}

    @cached_property
    def training(self) -> pd.DataFrame | None:
        """The study's own values of the markers. A published score is among its annotations."""
        if self.study is None:
            return None
        cohort = self.study.cohort
        table = cohort.X
        if aside := [name for name in self.markers if name not in table]:
            assert cohort.annotations is not None
            table = pd.concat([table, cohort.annotations[aside]], axis=1)
        return table[self.markers]

    def label(self, method: str) -> str:
        return f"{method} (leaky)" if method in self.leaky else method


def open_source(path: Path, methods: Sequence[str] = ()) -> Source:
    """A study's folder, narrowed to `methods` if any are given, or a model file."""
    if path.is_dir():
        return _study(StudyFolder(path), methods)
    if methods:
        raise ConfigError(f"--method chooses among a study's methods, and {path} is one model.")
    model = load_model(path)
    method = str(_on_card(model, "method") or path.stem)
    auc, study_id = (
        _on_card(model, "performance", "auc", "mean"),
        _on_card(model, "provenance", "study"),
    )
    return Source(
        name=path.name,
        models=[Frozen(method, None, path, tuple(model.markers_))],
        first=model,
        categories=frozenset(one.name for one in model.inputs if one.levels),
        training_auc={method: auc} if isinstance(auc, float) else {},
        study_id=study_id if isinstance(study_id, str) else None,
    )


def _on_card(model: Model, *keys: str) -> object:
    """A card may be edited by hand, so any part of it may be absent."""
    part: object = model.card
    for key in keys:
        part = part.get(key) if isinstance(part, dict) else None
    return part


def _study(folder: StudyFolder, wanted: Sequence[str]) -> Source:
    for method in wanted:
        if method not in folder.methods:
            raise ConfigError(
                f"{folder.path} has no method {method!r}. {suggest(method, folder.methods)}"
            )
    findings = Findings(folder)
    order = dict.fromkeys([findings.featured, *findings.standings.order])
    methods = [method for method in order if method in wanted or not wanted]
    models = [
        Frozen(method, fit.split, path, fit.markers)
        for method in methods
        for fit in (folder.fit(method, None), *findings.fits[method])
        if fit and (path := folder.model_file(method, fit.split))
    ]
    if not models:
        raise StudyFolderError(f"{folder.path} holds no model of these methods. Run it again.")
    return Source(
        name=f"the study of {folder.check.name} ({folder.record.name})",
        models=models,
        first=load_model(models[0].path),
        categories=frozenset(folder.check.categorical),
        training_auc=dict(zip(methods, findings.standings.means(methods, "auc"), strict=True)),
        study_id=folder.record.id,
        study=folder,
        leaky=frozenset(findings.standings.leaky),
        decision=findings.decision,
    )
