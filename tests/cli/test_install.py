"""evomarker outside its checkout, with its dependencies borrowed from here or installed anew."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd
import pytest
from studies import DATA_FLAGS, synthetic_table
from support import ROOT, system_program

pytestmark = pytest.mark.slow


def run(*command, cwd=None, **environment):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository, so that uncommitted edits are tested too."""
    copy = tmp_path_factory.mktemp("repository")
    for name in ("src", "conf"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    git = [system_program("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run(*git, *words, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=repository)
    return next(folder.glob("*.whl"))


def install(requirement, folder):
    """Give the environment's programs. The local hatchling builds it, so no index is asked."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--offline", "--no-cache", "--no-deps", "--no-build-isolation", "--python", folder]
    run(sys.executable, "-m", "uv", "pip", "install", *options, requirement)
    found = run(folder / "bin/python", "-c", "import evomarker; print(evomarker.__file__)")
    assert Path(found.strip()).is_relative_to(folder)
    return folder / "bin"


@pytest.mark.parametrize("versions", ["lowest-direct", "highest"])
def test_the_wheel_alone_runs_a_study_on_two_workers(versions, repository, wheel, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", venv := tmp_path / "venv")
    options = ["--python", venv, "--resolution", versions, "-r", repository / "pyproject.toml"]
    run(sys.executable, "-m", "uv", "pip", "install", *options, wheel)
    assert not list(venv.glob("lib/*/site-packages/pytest"))
    for seed, name in enumerate(["cohort.csv", "new.csv"]):
        synthetic_table(seed=seed).to_csv(tmp_path / name, index=False)
    # The newest versions are those that all other tests run on.
    methods = ["model=formula"] if versions == "highest" else []
    for words in (
        ["study", *DATA_FLAGS, *methods, "split=holdout", "--jobs", "2", "--out", "study"],
        ["predict", "study/models/formula.json", "--data", "new.csv", "--out", "risks.csv"],
        ["validate", "study", "--data", "new.csv", *DATA_FLAGS[2:], "--out", "check"],
    ):
        assert "MLflow does not have" not in run(venv / "bin/evomarker", *words, cwd=tmp_path)
    assert pd.read_csv(tmp_path / "check/results.csv").auc.max() > 0.8


def test_a_read_only_wheel_runs_a_study_in_an_empty_folder(wheel, tmp_path):
    programs = install(wheel, tmp_path / "venv")
    # Permissions do not bind root. A file where a cache folder would go stops anyone.
    for package in next(tmp_path.glob("venv/lib/*/site-packages/evomarker")).glob("**/"):
        shutil.rmtree(package / "__pycache__", ignore_errors=True)
        (package / "__pycache__").touch()
    (home := tmp_path / "no home").touch()
    (empty := tmp_path / "empty").mkdir()
    words = [
        "study",
        "model=mlp",
        "model.epochs=5",
        "split=holdout",
        "--jobs",
        "1",
        "--out",
        "first",
    ]
    run(programs / "evomarker", *words, cwd=empty, HOME=str(home), XDG_CACHE_HOME=str(home))
    assert pd.read_csv(empty / "first/results.csv").auc[0] > 0.9
    assert (empty / "first/report.html").exists() and (empty / "mlflow.db").exists()


def test_make_explains_a_python_that_is_too_old(tmp_path):
    (old := tmp_path / "old").write_text(
        f'#!/bin/sh\nexec {sys.executable} -c "import sys; sys.version_info = 3, 9; $2"\n'
    )
    old.chmod(0o755)
    command = [system_program("make"), "-f", ROOT / "Makefile", f"PYTHON={old}", "pins"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "needs Python 3.11 to 3.13" in done.stdout


def test_a_git_install_sets_up_a_project_that_dvc_runs_and_git_keeps_clean(repository, tmp_path):
    programs = install(f"git+{repository.as_uri()}", tmp_path / "venv")
    (project := tmp_path / "project").mkdir()
    run("git", "init", cwd=project)
    run(programs / "evomarker", "init", cwd=project)
    synthetic_table().to_csv(project / "data/cohort.csv", index=False)
    dataset, experiment = (
        project / "conf/dataset/my_cohort.yaml",
        project / "conf/experiment/my_study.yaml",
    )
    dataset.write_text("{data: data/cohort.csv, target: diagnosis, positive: cancer, id: patient}")
    experiment.write_text(
        experiment.read_text().partition("\nmethods:")[0] + "\nmethods: {linear: {}}"
    )
    assert "kept" in run(programs / "evomarker", "init", cwd=project)
    run(sys.executable, "-m", "dvc", "repro", cwd=project, PATH=f"{programs}:{os.environ['PATH']}")
    assert len(pd.read_csv(project / "published/results.csv")) == 10
    untracked = run("git", "ls-files", "--others", "--exclude-standard", cwd=project).splitlines()
    assert {name.split("/")[0] for name in untracked} <= {
        "conf",
        ".dvc",
        ".dvcignore",
        ".gitignore",
        "dvc.yaml",
        "dvc.lock",
        "params.yaml",
        ".gitattributes",
    }
