"""Further real tasks for the formula, most of them small and of weak signal."""

import numpy as np
import pandas as pd
from common import SHARED, bench_tasks
from protocol import as_numbers, by_horizon

DATA = SHARED / "data"
tasks = bench_tasks()


def sample(task, cases, controls):
    X, y = task
    rng = np.random.default_rng(0)
    rows = np.r_[
        rng.choice(np.flatnonzero(y == 1), cases, replace=False),
        rng.choice(np.flatnonzero(y == 0), controls, replace=False),
    ]
    return X.iloc[rows].reset_index(drop=True), y[rows]


def transbig():
    rows = pd.read_csv(DATA / "expression/transbig307_70genes.csv")
    return by_horizon(rows.iloc[:, -70:], rows.os_years, rows.os_event, 10)


def nki_5_years():
    rows = pd.read_csv(DATA / "expression/nki295_70genes.csv")
    return by_horizon(rows.loc[:, "age":], rows.os_years, rows.os_event, 5)


def gse3494():
    rows = pd.read_csv(DATA / "expression/gse3494_250_signature_subset.csv")
    return by_horizon(rows.loc[:, "p53":], rows.dss_days, rows.dss_event, 3652)


def vantveer():
    """The 3,000 probes that vary most."""
    rows = pd.read_csv(DATA / "expression/vantveer78_24481probes.csv.gz")
    probes = rows.iloc[:, 3:].var().nlargest(3000).index
    return rows[probes], (rows["class"] == "DM").to_numpy(int)


def gbsg():
    rows = pd.read_csv(DATA / "clinical/gbsg.csv")
    return by_horizon(rows.loc[:, "age":"hormon"], rows.rfstime, rows.status, 1096)


def rotterdam():
    rows = pd.read_csv(DATA / "clinical/rotterdam.csv")
    return by_horizon(rows.loc[:, "age":"chemo"], rows.dtime, rows.death, 1826)


def nhanes(target, first):
    rows = pd.read_csv(DATA / "clinical/nhanes_2001_2010.csv.gz").dropna(subset=target)
    return as_numbers(rows.loc[:, first:"MPV"]), rows[target].to_numpy(int)


def colorectal():
    """Colorectal cancer against the other cancers of CancerSEEK."""
    X, cancer = tasks.TASKS["cancerseek"]()
    kind = pd.read_csv(DATA / "clinical/cancerseek_common_limits.csv").tumor_type
    return X[cancer == 1], (kind[cancer == 1] == "Colorectum").to_numpy(int)


TASKS = {
    "transbig": transbig,
    "nki_5_years": nki_5_years,
    "gse3494": gse3494,
    "vantveer": vantveer,
    "gbsg": gbsg,
    "rotterdam": rotterdam,
    "nhanes_blood": lambda: sample(nhanes("ever_cancer", "ALT"), 300, 500),
    "nhanes_breast": lambda: sample(nhanes("ever_breast", "age"), 80, 920),
    "support2_500": lambda: sample(tasks.TASKS["support2"](), 230, 270),
    "cancerseek_200": lambda: sample(tasks.TASKS["cancerseek"](), 100, 100),
    "colorectal": lambda: sample(colorectal(), 200, 300),
}
