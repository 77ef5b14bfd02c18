"""How much longer a default fit takes from R than from Python, on the same data and seed.

    python benchmarks/r_overhead.py

Needs Rscript, with the R package installed. Each fit runs in a new process, and the two languages
take turns. The clock starts after three small fits, which load the libraries and let R compile its
functions. Since other work on the machine blurs that ratio, R's whole call is also timed against
the Python calls inside it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

# Each reads the table and writes raw doubles: the seconds in all and in Python, then predictions.
IN_PYTHON = """
import sys, time, mdplm, numpy as np, pandas as pd
table = np.fromfile(sys.argv[1]).reshape(-1, 6)
data = pd.DataFrame(table, columns=["y", "x1", "x2", "x3", "x4", "x5"])
for _ in range(3):
    mdplm.DPLM.from_formula("y ~ .", data[:100]).fit(seed=1)
start = time.perf_counter()
fit = mdplm.DPLM.from_formula("y ~ .", data).fit(seed=1)
np.r_[time.perf_counter() - start, np.nan, fit.predict(data)].tofile(sys.argv[2])
"""
IN_R = """
files <- commandArgs(TRUE)
table <- matrix(readBin(files[1], "double", file.size(files[1]) / 8), ncol = 6, byrow = TRUE)
data <- setNames(as.data.frame(table), c("y", paste0("x", 1:5)))
for (k in 1:3) mdplm::dplm(y ~ ., data[1:100, ], seed = 1)
timer <- reticulate::py_run_string(Sys.getenv("TIMER"))
seconds <- system.time(fit <- mdplm::dplm(y ~ ., data, seed = 1))[["elapsed"]]
writeBin(unname(c(seconds, timer$seconds, predict(fit, data))), files[2])
"""
TIMER = """
import time, mdplm
seconds = 0
def timed(function):
    def run(*arguments, **options):
        global seconds
        start = time.perf_counter()
        value = function(*arguments, **options)
        seconds += time.perf_counter() - start
        return value
    return run
mdplm.DPLM.from_formula = timed(mdplm.DPLM.from_formula)
mdplm.DPLM.fit = timed(mdplm.DPLM.fit)
"""
COMMANDS = {"python": [sys.executable, "-c", IN_PYTHON], "r": ["Rscript", "-e", IN_R.strip()]}


def three_regimes(n: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    regime, (centres, slopes) = rng.integers(3, size=n), rng.normal(size=(2, 3, 5))
    x = rng.normal(centres[regime])
    return np.column_stack([rng.normal(np.sum(x * slopes[regime], axis=1), 0.5), x])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--pairs", type=int, default=9)
    options = parser.parse_args()
    environment = os.environ | {"RETICULATE_PYTHON": sys.executable, "TIMER": TIMER}
    ratios, identical = [], 0
    with tempfile.TemporaryDirectory() as folder:
        table, output = Path(folder, "table"), Path(folder, "output")
        three_regimes(options.rows).tofile(table)
        for pair in range(options.pairs):
            found = {}
            for language in sorted(COMMANDS, reverse=pair % 2 == 1):
                subprocess.run([*COMMANDS[language], table, output], check=True, env=environment)
                found[language] = np.fromfile(output)
            in_r, in_python = found["r"], found["python"]
            identical += np.array_equal(in_r[2:], in_python[2:])
            ratios.append(
                {"R / Python": in_r[0] / in_python[0], "R / Python inside it": in_r[0] / in_r[1]}
            )
    print(pd.DataFrame(ratios).agg(["median", "min", "max"]).round(3))
    print(f"identical predictions in {identical} of {options.pairs} pairs")


if __name__ == "__main__":
    main()
