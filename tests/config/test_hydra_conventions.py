"""What a user of Hydra expects."""

import sys
from pathlib import Path

import hydra
import pytest
import yaml
from hydra.core.hydra_config import HydraConfig
from studies import quick_study

from evomarker.cli.main import main
from evomarker.config.compose import compose_study
from evomarker.errors import ConfigError


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def printed(capsys):
    def run(words):
        assert main(["study", *words.split()]) == 0, capsys.readouterr().err
        return list(yaml.safe_load_all(capsys.readouterr().out))

    return run


def write(name, text):
    (file := Path(f"{name}.yaml")).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def test_cfg_prints_the_composition(printed):
    words = "model=linear seed=3 permutations=${seed} --jobs 2"
    (job,) = printed(f"{words} --cfg job")
    assert (job["permutations"], job["compute"]["jobs"], "hydra" in job) == ("${seed}", 2, False)
    (everything,) = printed(f"{words} -c all --resolve")
    assert everything["permutations"] == 3
    assert everything["hydra"]["runtime"]["choices"]["model"] == "linear"
    assert printed("model=linear split=kfold -c job -p split")[0]["kind"] == "kfold"
    assert not Path("studies").exists()


def test_config_name_picks_the_primary_file_which_may_extend_the_projects(printed):
    write("mine/config", "{tracking: none, seed: 1, model: linear}")
    write("mine/alone", "{seed: 2, model: majority}")
    write("mine/extended", "{defaults: [config, {override split: kfold}, _self_], seed: 3}")
    (alone,) = printed("--config-dir mine --config-name alone.yaml --show-config")
    assert (alone["seed"], alone["tracking"]["enabled"], alone["name"]) == (2, True, "majority")
    (extended,) = printed("-cd mine -cn extended --show-config")
    assert (extended["seed"], extended["tracking"]["enabled"]) == (3, False)
    assert (extended["name"], extended["split"]["kind"]) == ("linear", "kfold")
    with pytest.raises(ConfigError, match=r"no extend\.yaml in mine.*extended"):
        compose_study(config_dir=Path("mine"), config_name="extend")


def test_the_sweepers_params_are_swept_unless_the_command_line_sets_them(printed):
    block = "hydra: {sweeper: {params: {seed: 'range(2)', model: 'linear,majority'}}}"
    write("conf/experiment/grid", f"# @package _global_\n{block}")
    jobs = printed("-m experiment=grid seed=7 --show-config")
    assert [(one["seed"], one["methods"][0]["name"]) for one in jobs] == [
        (7, "linear"),
        (7, "majority"),
    ]
    assert len(printed("experiment=grid hydra.mode=MULTIRUN --show-config")) == 4
    assert len(printed("experiment=grid hydra.mode=RUN model=linear --show-config")) == 1
    typed = "-m model=linear +hydra.sweeper.params={seed:'4,5'} --show-config"
    assert [one["seed"] for one in printed(typed)] == [4, 5]
    with pytest.raises(ConfigError, match="Sweep with -m"):
        compose_study(["experiment=grid", "model=linear"])


def test_interpolations_reach_methods_flags_variables_and_hydras_own_node():
    text = """# @package _global_
budget: 4
hydra: {run: {dir: '${hydra:runtime.cwd}/runs/${dataset.target}-${seed}'}}
methods:
  short: {model: boolean_gp, generations: '${budget}', max_depth: '${seed}'}
  same: {model: boolean_gp, generations: '${..short.generations}'}
  copy: ${methods.short}
"""
    write("conf/experiment/mine", text)
    flags = {"dataset.data": "x.csv", "dataset.target": "stage"}
    settings = compose_study(["experiment=mine", "seed=3", "budget=6"], flags)
    assert [one.parameters["generations"] for one in settings.methods] == [6, 6, 6]
    assert settings.methods[2].parameters["max_depth"] == 3
    assert settings.out == Path.cwd() / "runs/stage-3"
    assert not HydraConfig.initialized()


def test_a_study_runs_inside_another_hydra_app_and_leaves_it_as_it_was(tmp_path, monkeypatch):
    write("conf/config", "{defaults: [{model: linear}, _self_], learning_rate: 0.1}")
    write("conf/model/linear", "layers: 3")
    quiet = ["hydra/job_logging=none", "hydra/hydra_logging=none"]
    monkeypatch.setattr(sys, "argv", ["app", *quiet])
    monkeypatch.setattr(HydraConfig.instance(), "cfg", None)
    seen = []

    @hydra.main(str(tmp_path / "conf"), "config", version_base="1.2")
    def app(config):
        study = quick_study(tmp_path / "study", "split=holdout")
        seen.extend([len(study.fits), HydraConfig.get().runtime.choices.model])
        seen.extend([hydra.compose("config").model.layers, str(hydra.version.getbase())])

    app()
    assert seen == [1, "linear", 3, "1.2"]
