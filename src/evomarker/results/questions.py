"""The few questions that a study asks. They follow from its settings, never from its results."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from evomarker.data.cohort import Cohort
from evomarker.evaluation.metrics import METRICS
from evomarker.evaluation.paired import PairedDifference, mean_over_splits, paired_difference
from evomarker.evaluation.predictions import HeldOut
from evomarker.evaluation.reference import reference_of
from evomarker.results.records import MethodRecord, Question, QuestionKind

COLUMNS = [
    *("question", "method", "against", "metric"),
    *(field.name for field in fields(PairedDifference)),
    "candidates",
]


def name_questions(
    methods: Sequence[MethodRecord], references: Sequence[str], primary_metric: str
) -> tuple[Question, ...]:
    """Each question is about one method, and is asked only where the study has its rival."""
    fair = [one for one in methods if not one.leaky and one.about.role != "null"]
    if not fair:
        return ()
    subject = min(fair, key=_place)
    alike = [one for one in fair if one is not subject and _inputs(one) == _inputs(subject)]
    metric = "auc" if primary_metric == "n_markers" else primary_metric
    rivals: dict[QuestionKind, list[MethodRecord]] = {
        "best_marker": [one for one in alike if one.about.single_marker and not references][:1],
        "covariates": [one for one in fair if _inputs(one) == "covariates" != _inputs(subject)][
            :1
        ],
        "black_box": [
            one
            for one in alike
            if (subject.about.role, one.about.role) == ("readable", "black box")
        ],
    }
    return (
        *(ask_of_reference(subject.name, column, metric) for column in references),
        *(
            Question(kind=kind, method=subject.name, against=names, metric=metric)
            for kind, found in rivals.items()
            if (names := tuple(one.name for one in found))
        ),
    )


def ask_of_reference(method: str, column: str, metric: str) -> Question:
    """A column has neither risks nor a threshold, so it is judged by how it ranks the patients."""
    metric = metric if METRICS[metric].of_ranks else "auc"
    return Question(kind="reference", method=method, against=(column,), metric=metric)


def _inputs(method: MethodRecord) -> object:
    return method.settings.get("inputs", "all")


def _place(method: MethodRecord) -> tuple[bool, ...]:
    """The lowest is the one that the questions are about. Of equals, that is the first listed."""
    about = method.about
    is_rival = about.single_marker or _inputs(method) == "covariates"
    return is_rival, about.role != "readable", not about.featured, about.baseline


def answer_questions(
    questions: Sequence[Question],
    held_out: Callable[[str], HeldOut],
    cohort: Cohort,
    sites: bool = False,
) -> pd.DataFrame:
    """A row a question, with `COLUMNS`."""
    rows = []
    for question in questions:
        own, metric = held_out(question.method), question.metric
        if question.kind == "reference":
            rival = reference_of(cohort, question.against[0]).beside(own)
        else:
            rival = _best([held_out(name) for name in question.against], metric)
        found = paired_difference(own, rival, metric, len(question.against), sites)
        asked = (question.kind, question.method, rival.name, metric)
        rows.append((*asked, *asdict(found).values(), len(question.against)))
    return pd.DataFrame(rows, columns=COLUMNS)


def _best(rivals: Sequence[HeldOut], metric: str) -> HeldOut:
    fitted = [one for one in rivals if len(one.rows)]
    if len(fitted) < 2:
        return (fitted or rivals)[0]
    sign = 1 if METRICS[metric].higher_is_better else -1
    means = [sign * mean_over_splits(one.predictions, one.splits, metric) for one in fitted]
    return fitted[np.nan_to_num(means, nan=-np.inf).argmax()]
