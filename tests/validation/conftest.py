from itertools import islice

import pytest

from evomarker.evaluation.external import inference


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch, tmp_path):
    every = inference.resample_patients
    monkeypatch.setattr(inference, "resample_patients", lambda *given: islice(every(*given), 40))
    monkeypatch.chdir(tmp_path)
