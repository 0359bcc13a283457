"""Results depend neither on where fits run nor on workers that die."""

import pandas as pd
import psutil
import pytest
from studies import Troubled, free_port, press_ctrl_c, quick_study, start, timeless, wait_for

from evomarker import BooleanGPClassifier
from evomarker.errors import ConfigError
from evomarker.study.workers import WORKER_DIED

BOTH = ["local", pytest.param("dask", marks=pytest.mark.slow)]


def methods(flag, trouble="die once"):
    return {
        "rule": BooleanGPClassifier(population_size=50),
        "troubled": Troubled(flag=str(flag), trouble=trouble),
    }


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one-worker")
    return timeless(quick_study(folder, model=methods(folder / "no flag")).path)


@pytest.mark.parametrize("compute", BOTH)
def test_two_workers_give_the_same_results_though_one_is_killed(tmp_path, unbroken, compute):
    (flag := tmp_path / "flag").touch()
    folder = quick_study(tmp_path, f"compute={compute}", model=methods(flag), jobs=2)
    assert not flag.exists() and not folder.failures
    pd.testing.assert_frame_equal(timeless(tmp_path), unbroken)


@pytest.mark.slow
def test_a_running_scheduler_serves_a_study_and_keeps_nothing(tmp_path, unbroken):
    from distributed import Client, LocalCluster

    from evomarker.study.cluster import LOOPBACK

    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        address = f"compute.address='{cluster.scheduler_address}'"
        quick_study(tmp_path, "compute=dask", address, model=methods(tmp_path / "no flag"))
        (plugins,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    assert not [name for name in plugins if name.startswith("evomarker")]
    pd.testing.assert_frame_equal(timeless(tmp_path), unbroken)


@pytest.mark.slow
def test_a_worker_of_another_release_is_refused_before_it_sees_a_patient(tmp_path):
    from distributed import Client, LocalCluster

    from evomarker.study.cluster import LOOPBACK

    def age():
        import evomarker.study.code

        del evomarker.study.code.release

    with LocalCluster(n_workers=1, **LOOPBACK) as cluster, Client(cluster) as client:
        client.run(age)
        with pytest.raises(ConfigError, match="has another evomarker"):
            quick_study(tmp_path, "compute=dask", f"compute.address='{cluster.scheduler_address}'")


def test_an_absent_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("evomarker.study.cluster.CONNECT_SECONDS", 0.2)
    with pytest.raises(ConfigError, match="No Dask scheduler answers"):
        quick_study(tmp_path, "compute=dask", f"compute.address='tcp://127.0.0.1:{free_port()}'")


def test_a_fit_that_always_kills_its_worker_is_the_only_one_lost(tmp_path):
    (flag := tmp_path / "flag").touch()
    chosen = {"troubled": Troubled(flag=str(flag), trouble="die"), "linear": "linear"}
    folder = quick_study(tmp_path, "split.kind=holdout", model=chosen, jobs=2)
    assert [(one.method, one.reason) for one in folder.failures] == [("troubled", WORKER_DIED)]
    assert folder.results.method.tolist() == ["linear"]


@pytest.mark.parametrize("compute", BOTH)
def test_ctrl_c_is_quiet_while_workers_start_and_fits_queue(tmp_path, compute):
    slow = "methods={slow:{_target_:studies.Troubled,trouble:sleep}}"
    words = [slow, "split.repeats=100", "tracking=none", f"compute={compute}", "--jobs", "2"]
    with start("study", *words, "--out", "out", cwd=tmp_path) as study:
        wait_for(lambda: len(psutil.Process(study.pid).children()) >= 3, study)
        press_ctrl_c(study)
    assert not (tmp_path / "out/.plan").exists()
