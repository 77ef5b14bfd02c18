"""What each part of the default MDPLM is worth, on the real tables used in development."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

from inputs import Inputs, run_studies
from mdplm.layers import default, direction, extensions, inputs, stack
from mdplm.layers.search import Search
from prediction import fitted, our_forecast, score
from tasks import all_tasks

# Those of the tables that keep a later layer, and take seconds
TASKS = (
    *("concrete", "airfoil", "energy", "abalone", "mcycle", "bikeshare", "vehicle", "diabetes"),
    *("births", "texas", "chemical", "sacramento", "churn", "spam", "jobs", "boston"),
)
_line_design, _fit_kernel = inputs.Inputs.line_design, direction.fit_kernel
NO_TREES = (default, "_TREE_SHARES", (0.0,))
NO_POOLING = (default, "_SHARES", (1.0,))
ALL_THE_WAY = {"layers": 1, "noise_rates": [0.1]}
# Each has the model's options, and what to replace in the package.
VARIANTS = {
    "the whole": ({}, []),
    "the process alone": (ALL_THE_WAY, [NO_TREES, NO_POOLING]),
    "the trees alone": (ALL_THE_WAY, [(default, "_TREE_SHARES", (1.0,)), NO_POOLING]),
    "without trees": ({}, [NO_TREES]),
    "without layer 0's part": (ALL_THE_WAY, [NO_POOLING]),
    "without pooling": ({}, [NO_POOLING]),
    "without the line": (
        {},
        [(inputs.Inputs, "line_design", lambda self, x, *_: _line_design(self, x, False))],
    ),
    "without the Laplace part": (
        {},
        [(direction, "fit_kernel", lambda *data: replace(_fit_kernel(*data), laplace_share=0.0))],
    ),
    "without the noise scale": (
        {},
        [(extensions.UngroupedExtension, "finished", stack.Extension.finished)],
    ),
    "without calibration": ({}, [(default, "least_stretch", lambda *_: 1.0)]),
}


def shared(method: Callable) -> Callable:
    """Layer 0 is the same in every variant, so it is fitted once."""
    results = {}

    def once(search: Search, key: int, *others: object) -> object:
        if key not in results:
            results[key] = method(search, key, *others), search.first_schedule
        result, search.first_schedule = results[key]
        return result

    return once


def ablation(given: Inputs) -> pd.DataFrame:
    """against the whole, on one split of each table; coverage is the mean distance from 90%"""
    records = []
    for task in all_tasks(given.folder / "data"):
        plain_layer, plain_fold = shared(Search._plain_layer), shared(Search._plain_fold)
        for name, (options, changes) in VARIANTS.items() if task.name in TASKS else ():
            train, test = next(task.splits(1))
            with ExitStack() as context:
                for change in changes:
                    context.enter_context(patch.object(*change))
                context.enter_context(patch.object(Search, "_plain_layer", plain_layer))
                context.enter_context(patch.object(Search, "_plain_fold", plain_fold))
                fit = fitted(task, train, 0, **options)
            parts = {name: fit}
            if name == "the whole":
                parts |= {"layer 0 alone": fit.layers[0], "one later layer": fit.layers[:2][-1]}
            for label, part in parts.items():
                scores = score(our_forecast(part, task, test), task, test)
                records.append({"variant": label, "task": task.name} | scores)
    wide = pd.DataFrame(records).pivot_table(index="task", columns="variant", sort=False)
    ratios = wide.rmse.div(wide.rmse["the whole"], axis=0)
    return pd.DataFrame(
        {
            "RMSE ratio": np.exp(np.log(ratios).mean()),
            "worst": ratios.max(),
            "NLPD gap": wide.nlpd.sub(wide.nlpd["the whole"], axis=0).mean(),
            "coverage": (wide.coverage - 0.9).abs().mean(),
        }
    )


if __name__ == "__main__":
    run_studies(__doc__, [ablation])
