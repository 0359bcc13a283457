"""Merging samples and joining diagnoses by calendar day. Patients are numbers from zero."""

import numpy as np


def _timeline(patient: np.ndarray, day: np.ndarray, first: int, span: int) -> np.ndarray:
    """One axis for everyone: each patient gets a stretch of `span` days."""
    return patient.astype(np.int64) * span + (day - first)


def merge_samples(patient: np.ndarray, day: np.ndarray, within: int) -> np.ndarray:
    """Each result's sample, numbered by patient and then by day.

    A sample starts on a patient's earliest day not yet merged, and takes in the next `within`
    days. It does not chain, so daily tests during a long stay do not become one sample.
    """
    span = int(np.ptp(day)) + within + 1
    days, position = np.unique(_timeline(patient, day, day.min(), span), return_inverse=True)
    following = np.searchsorted(days, days + within, side="right").tolist()
    starts = np.zeros(len(days), bool)
    index = 0
    while index < len(following):
        starts[index] = True
        index = following[index]
    return (np.cumsum(starts) - 1)[position]


def diagnosed_within(
    patient: np.ndarray,
    day: np.ndarray,
    diagnosed: np.ndarray,
    diagnosis_day: np.ndarray,
    before: int,
    after: int,
) -> np.ndarray:
    """Whether each sample has a diagnosis from `before` days earlier to `after` days later."""
    days = np.concatenate([day, diagnosis_day])
    first, span = days.min(), int(np.ptp(days)) + max(before, after) + 1
    samples = _timeline(patient, day, first, span)
    events = np.sort(_timeline(diagnosed, diagnosis_day, first, span))
    return np.searchsorted(events, samples + after, "right") > np.searchsorted(
        events, samples - before, "left"
    )
