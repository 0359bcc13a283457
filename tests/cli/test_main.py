import subprocess
import sys

import pytest
from studies import COMMAND, DATA_FLAGS, finish, start, synthetic_table

from evomarker.cli.main import COMMANDS, main


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_imports_no_heavy_library(command):
    words = [sys.executable, "-X", "importtime", "-m", "evomarker", *command.split(), "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert f"usage: evomarker {command}" in done.stdout
    assert not [
        name for name in ("pandas", "sklearn", "mlflow", "hydra") if f" {name}\n" in done.stderr
    ]


def test_a_mistyped_command_gets_the_nearest(capsys):
    with pytest.raises(SystemExit):
        main(["stuy"])
    assert "Did you mean 'study'?" in capsys.readouterr().err


def test_a_users_mistake_is_one_line(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["study", "model=forrest"]) == 2
    assert (
        capsys.readouterr().err
        == "evomarker: There is no model 'forrest'. Did you mean 'forest'?\n"
    )
    assert not list(tmp_path.iterdir())


def test_neither_a_narrow_encoding_nor_a_closed_pipe_stops_a_command(tmp_path):
    table = synthetic_table().replace({"diagnosis": {"benign": "β-hCG"}})
    table.to_csv(tmp_path / "cohort.csv", index=False)
    narrow = {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C", "PYTHONUTF8": "0"}
    assert "-hCG" in finish(start("prepare", *DATA_FLAGS, cwd=tmp_path, **narrow))
    words = [*COMMAND, "prepare", *DATA_FLAGS, "--out", "cohort.parquet"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, cwd=tmp_path, **pipes) as command:
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == (b"", 0)
    assert (tmp_path / "cohort.parquet").exists()
