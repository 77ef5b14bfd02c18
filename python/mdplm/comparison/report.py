"""A comparison's summary."""

import textwrap

import numpy as np
import pandas as pd

from mdplm.comparison.results import Comparison
from mdplm.results.summary import Summary, number

_MOST_CLASSES = 10


def _overview(comparison: Comparison) -> pd.DataFrame:
    folds = comparison._folds
    facts = {
        "Formula": textwrap.shorten(comparison.formula, 70),
        "Family": comparison.family,
        "Rows used": str(comparison.nobs),
    }
    if comparison._n_dropped:
        facts["Rows left out"] = f"{comparison._n_dropped} (missing response)"
    size = f"{np.mean([fold.n_test for fold in folds]):.0f} rows"
    facts["Scored on"] = f"{len(folds)} folds of {size}" if folds[1:] else f"a test set of {size}"
    return pd.DataFrame({"": facts}).rename(index="{}:".format)


def _spaced(name: str) -> str:
    return name.replace("_", " ")


def _trouble(comparison: Comparison) -> list[str]:
    notes, scores = [], comparison.scores
    troubled = scores[(scores["status"] != "ok") | (scores["message"] != "")]
    verbs = {"ok": "warned", "not converged": "did not converge", "failed": "failed"}
    for (model, status), part in troubled.groupby(["model", "status"], sort=False):
        reason = textwrap.shorten(part["message"].iloc[0], 200)
        count = f"{len(part)} of {len(comparison._folds)} fits"
        notes.append(f"{model} {verbs[status]} in {count}" + (f": {reason}" if reason else "."))
    return notes


def summarize(comparison: Comparison, baseline: str | None) -> Summary:
    summary = Summary("Comparison of models", {"": _overview(comparison)})
    means = comparison.table.drop(columns=["not_converged", "failed"]).dropna(axis=1, how="all")
    cells = means.map(number)
    if "AIC" in means:  # only differences matter, so they need their digits
        cells["AIC"] = means["AIC"].map("{:.1f}".format).replace("nan", "")
    names = {"coverage": f"{comparison.level:.0%} coverage", "fit_time": "seconds"}
    summary.tables["Held out"] = cells.rename(columns=names).rename(columns=_spaced)
    differences = comparison.differences(baseline).query("metric != 'coverage'")
    differences = differences.dropna(subset="difference")
    if len(differences):
        errors = differences["std_error"].map(lambda e: "" if np.isnan(e) else f" ({number(e)})")
        differences = differences.assign(cell=differences["difference"].map(number) + errors)
        table = differences.pivot(index="model", columns="metric", values="cell")
        table = table.reindex(differences["model"].unique(), columns=differences["metric"].unique())
        heading = f"Less {differences['baseline'].iloc[0]} (s.e.)"
        summary.tables[heading] = table.fillna("").rename(columns=_spaced)
    if 0 < len(comparison.classes) <= _MOST_CLASSES:
        confusion = comparison.confusion()
        labels = [f"{model}: {observed}" for model, observed in confusion.index]
        summary.tables["Observed class"] = (
            confusion.set_axis(labels).rename(columns="predicted {}".format).astype(str)
        )
    summary.notes = ["A higher log score is better.", *_trouble(comparison)]
    return summary
