"""Whether the default DPGLM finds known populations, beside flexmix.

    python benchmarks/populations.py FOLDER --rscript RSCRIPT

flexmix's results are kept in build/populations, so a second run fits only what is missing there.
"""

import argparse
import runpy
import subprocess
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import mdplm
from designs import NAMES, Truth, simulate

SLOW = ("thirty_columns", "large", "negative_binomial", "workload_large")


def table_for(name: str, seed: int, folder: Path) -> Truth:
    if not name.startswith("workload"):
        return simulate(name, seed)
    rows = 10_000 if name in SLOW else 1000
    table = runpy.run_path(str(folder / "workload.py"))["five_regimes"](rows, 8, seed)[0]
    return Truth(table, "gaussian", np.full((5, 9), np.nan), np.full(5, np.nan), None)


def covered(components: pd.DataFrame, truth: Truth) -> dict[str, float]:
    """The share of 90% intervals that hold the truth, after matching the populations."""
    count = len(truth.shares)
    found = components.query("quantity == 'coefficient'").estimate.to_numpy().reshape(count, -1)
    design = np.column_stack([np.ones(len(truth.table)), truth.table[truth.columns]])
    gaps = np.square((found[:, None] - truth.coefficients) @ design.T).mean(axis=2)
    order = linear_sum_assignment(gaps)[1]
    values = {"coefficient": truth.coefficients, "noise": truth.noise}
    values["weight"] = truth.shares if count > 1 else None
    return {
        quantity: np.mean((part.lower <= (true := value[order].ravel())) & (true <= part.upper))
        for quantity, part in components.groupby("quantity")
        if (value := values.get(quantity)) is not None
    }


def ours(truth: Truth, seed: int) -> dict[str, float]:
    start = time.process_time()
    fit = mdplm.DPGLM.from_formula("y ~ .", truth.table, **truth.options).fit(seed=seed)
    components = fit.components()
    seconds = time.process_time() - start
    is_right = components.cluster.nunique() == len(truth.shares)
    checked = fit.diagnostics.filter(regex=r"^(log_likelihood|n_clusters|coefficient)", axis=0)
    converged = (checked.r_hat < 1.05).all() and (checked.ess > 400).all()
    scores = {"right": is_right, "converged": converged, "CPU s": seconds}
    is_known = not np.isnan(truth.shares).any()
    return scores | (covered(components, truth) if is_right and is_known else {})


def flexmix(truth: Truth, path: Path, seed: int, rscript: str) -> dict[str, float]:
    if not path.exists():
        truth.table.to_csv(table := path.with_suffix(".csv"), index=False)
        script = Path(__file__).with_name("flexmix.R")
        command = [rscript, script, table, truth.family, str(seed)]
        path.write_text(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
        table.unlink()
    count, seconds = map(float, path.read_text().split()[-2:])
    return {"flexmix right": count == len(truth.shares), "flexmix CPU s": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds workload.py")
    parser.add_argument("--rscript", help="without it, flexmix is left out")
    parser.add_argument("--designs", nargs="+", default=[*NAMES, "workload", "workload_large"])
    parser.add_argument("--sets", type=int, default=40, help="of each design; a quarter if slow")
    parser.add_argument("--peer-sets", type=int, default=8, help="how many of them flexmix gets")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, default=Path("build/populations"))
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    records = []
    for name in arguments.designs:
        share = 4 if name in SLOW else 1
        for number in range(-(-arguments.sets // share)):
            seed = arguments.first_seed + number
            truth = table_for(name, seed, arguments.folder)
            record = {"design": name, "rows": len(truth.table)} | ours(truth, seed)
            if arguments.rscript and number < arguments.peer_sets / share:
                path = arguments.cache / f"{name}.{seed}.txt"
                record |= flexmix(truth, path, seed, arguments.rscript)
            records.append(record)
    scores = pd.DataFrame(records).set_index("design").astype(float)
    table = scores.groupby("design", sort=False).mean()
    table.loc["all"] = scores.mean()
    print(table.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
