from itertools import islice

import pytest

from evomarker.evaluation import external


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch, tmp_path):
    every = external.resample_patients
    monkeypatch.setattr(external, "resample_patients", lambda *given: islice(every(*given), 40))
    monkeypatch.chdir(tmp_path)
