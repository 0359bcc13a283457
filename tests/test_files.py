"""A command replaces only its own unedited results."""

import pytest

from evomarker.errors import ConfigError
from evomarker.files import check_output, write_output


def test_a_command_replaces_its_own_result_also_after_the_folder_moves(tmp_path):
    write_output(tmp_path / "a" / "β.csv", b"first", "predict")
    moved = (tmp_path / "a").rename(tmp_path / "b") / "β.csv"
    write_output(moved, b"second", "predict")
    assert moved.read_bytes() == b"second"


@pytest.mark.parametrize("how", ["edited", "unrelated", "renamed", "another command's"])
def test_any_other_file_is_kept(tmp_path, how):
    out = tmp_path / "risks.csv"
    if how == "renamed":
        write_output(tmp_path / "other.csv", b"id,risk", "predict")
        (tmp_path / "other.csv").rename(out)
    elif how != "unrelated":
        write_output(out, b"id,risk", "predict" if how == "edited" else "study")
    if how in ("edited", "unrelated"):
        out.write_bytes(b"id,risk,mine")
    before = out.read_bytes()
    with pytest.raises(ConfigError, match="would be lost"):
        write_output(out, b"new", "predict")
    assert out.read_bytes() == before


def test_an_input_is_kept_even_if_the_command_wrote_it(tmp_path):
    write_output(out := tmp_path / "cohort.parquet", b"rows", "prepare")
    with pytest.raises(ConfigError, match="also an input"):
        check_output(out, "prepare", tmp_path / "." / "cohort.parquet")
