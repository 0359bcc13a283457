"""The front of size against performance, from which the user chooses a panel."""

from dataclasses import astuple

import pandas as pd

from evomarker.evaluation.metrics import METRICS
from evomarker.report import wording
from evomarker.report.blocks import Block, Table
from evomarker.report.drawing import draw_estimates
from evomarker.report.findings import Findings
from evomarker.report.standings import Standings
from evomarker.results import layout


def front_blocks(findings: Findings) -> list[Block]:
    method, metric = findings.featured, findings.standings.metric
    refit = findings.folder.fit(method, None)
    if refit is None or len(refit.front) < 2:
        return []
    metric = "auc" if metric == "n_markers" else metric
    held_out = Standings(findings.folder.front_results, metric)
    rows, estimates = [], {}
    for position, point in enumerate(refit.front):
        name = layout.front_name(method, position)
        found = held_out.estimate(name)
        estimates[f"{name} ({wording.counted(len(point.markers), 'marker')})"] = found
        file = f"{layout.MODELS}/{name}.json"
        cost = point.chosen.get("cost")
        rows.append((file, len(point.markers), cost, *astuple(found), point.formula))
    columns = ["file", "markers", "cost", metric, "low", "high", "formula"]
    data = pd.DataFrame(rows, columns=columns).astype({"cost": float})
    cells = {"File": list(data["file"]), "Markers": wording.each(data["markers"], 0)}
    if data["cost"].notna().any():
        cells["Cost"] = [f"{cost:,.10g}" for cost in data["cost"]]
    places, heading = wording.places_of(metric), METRICS[metric].label
    cells[f"{heading} (95% interval)"] = [
        wording.estimate(*astuple(found), places) for found in estimates.values()
    ]
    # With more classes a formula has a line for each, and its markers say more in less room.
    last = "Formula" if findings.folder.check.positive else "Panel"
    cells[last] = [
        one.formula if last == "Formula" else ", ".join(one.markers) for one in refit.front
    ]
    note = (
        "Each formula was fitted on all patients. Its figure is the mean of the formulas of that "
        "size in the splits, on their held-out patients. Choosing a size by these figures adds a "
        "little optimism."
    )
    return [
        "Fewer markers are cheaper to measure. These are the best formulas at each size.",
        draw_estimates(
            "front",
            "Size against performance",
            "",
            f"Held-out {wording.metric_words(metric)}",
            estimates,
        ),
        Table("front", "The formula at each size", data, cells, note, words=(last,)),
    ]
