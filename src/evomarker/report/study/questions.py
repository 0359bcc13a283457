"""A study's named questions with their answers, in words and as a table."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from evomarker.data.cohort import Cohort
from evomarker.evaluation.reference import reference_of
from evomarker.report.render import wording
from evomarker.report.render.blocks import Answers, Table

_NO_QUESTION = (
    "Nothing was named to compare it with, so this study does not show whether a single marker "
    "or the test in use would do as well. --reference or model=best_marker gives it a rival."
)
_ASKED = {
    "reference": "Does the model beat {against}?",
    "best_marker": "Does the model beat the best single marker?",
    "covariates": "Does the model add to the clinical covariates?",
    "black_box": "Does the model give up anything against {box}?",
}
_TO_BEAT = {"better": "Yes", "worse": "No, it is worse", "no difference shown": "Not shown"}
_TO_GIVE_UP = {
    "better": "No, it is better",
    "worse": "Yes",
    "no difference shown": "No loss shown",
}


def question_words(row: Any, names: Mapping[str, str] | None = None) -> str:
    """For a row of `StudyFolder.questions`. `names` has other words for the methods."""
    names = names or {}
    against = row.against if row.question == "reference" else names.get(row.against, row.against)
    box = f"the best of {row.candidates} black boxes, {against}" if row.candidates > 1 else against
    return _ASKED[row.question].format(against=against, box=box)


def answer_words(row: Any) -> str:
    """The answer alone, such as "Yes"."""
    answers = _TO_GIVE_UP if row.question == "black_box" else _TO_BEAT
    return answers.get(row.answer, "Too few results to tell")


def evidence_words(row: Any, patients: int) -> str:
    """The two figures and their difference. The cohort has so many `patients`."""
    if pd.isna(row.difference):
        return ""
    places = wording.places_of(row.metric)
    ours, theirs = wording.each([row.value, row.against_value], places)
    words = f"{wording.metric_words(row.metric)} {ours} against {theirs}"
    if row.question == "reference" and row.patients < patients:
        words += f" in the {row.patients:,} patients with both"
    words += f", a difference of {row.difference:+z,.{places}f}"
    if pd.notna(row.low):
        words += f" (95% interval {wording.span(row.low, row.high, places)})"
    return wording.sentence(words)


def question_points(
    questions: pd.DataFrame, patients: int, names: Mapping[str, str] | None = None
) -> Answers | str:
    """Each question with its answer. `patients` were held out, with or without a reference."""
    if questions.empty:
        return _NO_QUESTION
    return Answers(
        [
            (question_words(row, names), answer_words(row), evidence_words(row, patients))
            for row in questions.itertuples()
        ]
    )


def questions_table(
    questions: pd.DataFrame, cohort: Cohort, names: Mapping[str, str] | None = None
) -> Table:
    rows = list(questions.itertuples())
    places = [wording.places_of(row.metric) for row in rows]
    cells = {
        "Question": [question_words(row, names) for row in rows],
        "Answer": list(map(answer_words, rows)),
        "Difference": list(map(wording.fixed, questions["difference"], places)),
        "95% interval": list(map(wording.span, questions["low"], questions["high"], places)),
        "p": list(map(wording.p_value, questions["p"])),
    }
    # Only a reference can be judged by another metric than the study's, and it comes first.
    metrics = map(wording.metric_words, questions["metric"].unique())
    measure = " against a reference, and otherwise in ".join(metrics)
    note = (
        f"These were named beforehand. Differences are in {measure}: the model's minus its "
        "rival's, on the same held-out patients. What is not shown may still be so: the interval "
        "says how large the difference could be."
    )
    if (questions["candidates"] > 1).any():
        note += " The best black box was picked after looking, so its interval is wider."
    for reference in (reference_of(cohort, name) for name in cohort.reference):
        if reference.falls and not reference.is_yes_or_no:
            note += f" Lower values of {reference.name} were read as the higher risk."
    title = "The questions and their answers"
    return Table("questions", title, questions, cells, note, ("Answer",), spare="p")
