"""A comparison's summary."""

import textwrap

import numpy as np
import pandas as pd

from mdplm.results.summary import Summary, number


def _spaced(name: str) -> str:
    return name.replace("_", " ")


def _trouble(scores: pd.DataFrame) -> list[str]:
    notes = []
    troubled = scores[(scores["status"] != "ok") | (scores["message"] != "")]
    verbs = {"ok": "warned", "not converged": "did not converge", "failed": "failed"}
    for (model, status), part in troubled.groupby(["model", "status"], sort=False):
        reason = textwrap.shorten(part["message"].iloc[0], 200)
        count = f"{len(part)} of {scores['fold'].nunique()} fits"
        notes.append(f"{model} {verbs[status]} in {count}" + (f": {reason}" if reason else "."))
    return notes


def summarize(
    facts: dict[str, str],
    means: pd.DataFrame,
    scores: pd.DataFrame,
    differences: pd.DataFrame,
    confusion: pd.DataFrame | None,
    level: float,
) -> Summary:
    overview = pd.DataFrame({"": facts}).rename(index="{}:".format)
    summary = Summary("Comparison of models", {"": overview})
    means = means.drop(columns=["not_converged", "failed"]).dropna(axis=1, how="all")
    cells = means.map(number)
    if "AIC" in means:  # only differences matter, so they need their digits
        cells["AIC"] = means["AIC"].map("{:.1f}".format).replace("nan", "")
    names = {"coverage": f"{level:.0%} coverage", "fit_time": "seconds"}
    summary.tables["Held out"] = cells.rename(columns=names).rename(columns=_spaced)
    differences = differences.query("metric != 'coverage'").dropna(subset="difference")
    if len(differences):
        errors = differences["std_error"].map(lambda e: "" if np.isnan(e) else f" ({number(e)})")
        differences = differences.assign(cell=differences["difference"].map(number) + errors)
        table = differences.pivot(index="model", columns="metric", values="cell")
        table = table.reindex(differences["model"].unique(), columns=differences["metric"].unique())
        heading = f"Less {differences['baseline'].iloc[0]} (s.e.)"
        summary.tables[heading] = table.fillna("").rename(columns=_spaced)
    if confusion is not None:
        labels = [f"{model}: {observed}" for model, observed in confusion.index]
        summary.tables["Observed class"] = (
            confusion.set_axis(labels).rename(columns="predicted {}".format).astype(str)
        )
    summary.notes = ["A higher log score is better.", *_trouble(scores)]
    return summary
