import subprocess
import sys

import pytest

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
