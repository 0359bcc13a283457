import numpy as np
import pandas as pd
import pytest
from several_cohorts import genes_of, platform_cohort, pooled
from sklearn.datasets import load_breast_cancer

from evomarker import read_cohort
from evomarker.data.checks.cohort_check import check_cohort
from evomarker.data.platforms import platform_markers
from evomarker.data.prepared import save_cohort
from evomarker.errors import ConfigError, DataError

CLASSES = {"target": "ill", "id": "id", "ignore": "years,dead"}
TIMED = {"target": "dead", "time": "years", "id": "id", "ignore": "ill"}


def two(**given):
    return platform_cohort(0, 40, **given), platform_cohort(1, 30, **given)


def test_files_are_named_matched_and_counted(tmp_path):
    first, second = two()
    versions = {f"G{at}": f"ENSG{at:011}" for at in range(120)}
    first = first.rename(columns={name: f"{id}.1" for name, id in versions.items()})
    second = second.rename(columns={name: f"{id}.7" for name, id in versions.items()})
    first.assign(own=np.arange(40) % 7, remark="x").to_csv(tmp_path / "north.csv", index=False)
    second.iloc[:, :0:-1].to_csv(tmp_path / "south.tsv.gz", sep="\t", index=False)
    files = [tmp_path / "north.csv", tmp_path / "south.tsv.gz"]
    cohort = read_cohort(files, **CLASSES | {"ignore": "years,dead,remark"})
    np.testing.assert_array_equal(cohort.X.iloc[40:, 0], second.iloc[:, 1])
    assert len(cohort.relative) == 119 and "age" in cohort.X and "age" not in cohort.relative
    said = "\n".join(check_cohort(cohort).lines())
    assert "north 40 (20), south 30 (15)" in said and "120 columns shared by all 2" in said
    assert "not in every cohort: 'ENSG00000000000.1', 'own'" in said
    save_cohort(cohort, tmp_path / "both.parquet")
    assert read_cohort(tmp_path / "both.parquet").relative == cohort.relative
    with pytest.raises(DataError, match="No cohort has a column 'remak'"):
        read_cohort(files, **CLASSES | {"ignore": "years,dead,remak"})
    with pytest.raises(ConfigError, match="same file twice"):
        read_cohort(files[:1] * 2, **CLASSES)


def test_matrices_join_their_own_samples_and_probes_are_mapped(tmp_path):
    data, clinical = [], []
    for name, table in zip("ab", two(), strict=True):
        matrix = genes_of(table).set_axis(table.id).T.rename_axis("gene")
        (tmp_path / name).mkdir()
        data.append(tmp_path / name / "matrix.csv"), clinical.append(tmp_path / name / "who.csv")
        (matrix if name == "a" else matrix.rename(lambda gene: f"{gene}_at")).to_csv(data[-1])
        table[["id", "ill"]].to_csv(clinical[-1], index=False)
    with pytest.raises(DataError, match="--probe-map"):
        read_cohort(data, "ill", clinical=clinical)
    pd.DataFrame({"probe": matrix.index + "_at", "gene": matrix.index}).to_csv(tmp_path / "m.csv")
    cohort = read_cohort(data, "ill", clinical=clinical, probe_map=tmp_path / "m.csv")
    assert cohort.X.shape == (70, 120) and set(cohort.annotations[cohort.site]) == {"a", "b"}
    with pytest.raises(ConfigError, match="2 --data and 1 --clinical"):
        read_cohort(data, "ill", clinical=clinical[0])


def test_serial_numbers_are_other_patients_and_true_ids_the_same():
    first, second = two()
    assert len(set(read_cohort([first, second], **CLASSES).groups)) == 70
    first["id"] = [f"TCGA-{7001 + 13 * at}" for at in range(40)]
    second = pd.concat([second, first[:12]])
    assert len(set(read_cohort([first, second], **TIMED).groups)) == 70


def test_one_platform_keeps_its_units_whatever_the_case_mix():
    tables = [
        platform_cohort(seed, 100, 8, 2.0, share, 0) for seed, share in enumerate((0.3, 0.6))
    ]
    assert not read_cohort(tables, **CLASSES).relative
    assert len(read_cohort(tables, platforms="different", **CLASSES).relative) == 8
    tables[1]["G7"] = 10 * tables[1].G7 + 90
    assert read_cohort(tables, **CLASSES).relative == ("G7",)
    table, sites = pooled(tables)
    assert read_cohort(table.assign(site=sites), site="site", **CLASSES).relative == ("G7",)
    tables[1]["age"] *= 365
    with pytest.raises(DataError, match="'age' seems to be in different units"):
        check_cohort(read_cohort(tables, **CLASSES))


def test_follow_up_is_put_in_one_unit_or_refused(tmp_path):
    first, second = two()
    second["years"] *= 12
    with pytest.raises(DataError, match="different units"):
        read_cohort([first, second], **TIMED)
    second = second.rename(columns={"years": "months"})
    cohort = read_cohort([first, second], **TIMED | {"time": "years,months"})
    np.testing.assert_allclose(cohort.outcome.time[40:], second.months / 12)
    assert cohort.outcome.unit == "years"


def test_a_category_must_be_coded_alike():
    first, second = two()
    first["sex"], second["sex"] = ["M", "F"] * 20, ["m", "f"] * 15
    assert list(read_cohort([first, second], **CLASSES).X.sex.cat.categories) == ["F", "M"]
    for other in (["male", "female"], [0, 1]):
        with pytest.raises(DataError, match="'sex'"):
            read_cohort([first, second.assign(sex=other * 15)], **CLASSES)


def test_case_mix_is_told_from_a_platform_on_real_patients():
    X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    rng = np.random.default_rng(0)
    # One site gets 17% of malignant tumours and the other 65%.
    sites = (rng.random(len(X)) < np.where(benign, 0.25, 0.75)).astype(int)
    assert not platform_markers(X, sites)
    offsets = rng.choice([-0.6, 0.6], X.shape[1]) * X.std().to_numpy()
    assert len(platform_markers(X + np.outer(sites, offsets), sites)) == X.shape[1]


def test_the_default_horizon_is_one_that_every_site_reaches():
    first, second = platform_cohort(0, 200, 8, shift=0), platform_cohort(1, 40, 8, shift=0)
    second = second.assign(
        dead=second.dead * (second.years < 2.5), years=second.years.clip(0, 2.5)
    )
    table, sites = pooled([first, second])
    table["id"] = range(len(table))
    assert read_cohort(table, **TIMED).outcome.horizon == 5
    assert read_cohort(table.assign(site=sites), site="site", **TIMED).outcome.horizon == 2
