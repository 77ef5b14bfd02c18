"""The benchmarks' command line, and the files they read, which are not ours to redistribute."""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path

import pandas as pd

Study = Callable[["Inputs"], pd.DataFrame]


class Inputs:
    """``folder`` holds data/*.csv and workload.py; docs/benchmarks.md says what they are."""

    def __init__(self, folder: Path, rscript: str) -> None:
        self.folder, self.rscript = folder, rscript

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / "data" / f"{name}.csv")

    def standard_split(self, name: str, split: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A UCI table's training and test rows."""
        table = pd.read_csv(self.folder / "data" / "uci" / f"{name}.csv.gz")
        is_test = (table.pop("test_bits").to_numpy() >> split) & 1 == 1
        return table[~is_test], table[is_test]

    def five_regimes(self, n: int, d: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, float]:
        scope: dict = {}
        exec((self.folder / "workload.py").read_text(), scope)
        return scope["five_regimes"](n, d, seed)


def run_studies(description: str, studies: list[Study]) -> None:
    named = {study.__name__: study for study in studies}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help=Inputs.__doc__)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(named)}; by default all")
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has bayesm and mdplm")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.studies or named:
        table = named[name](Inputs(arguments.folder, arguments.rscript))
        print(
            f"\n{name}: {named[name].__doc__}\n{table.to_string(float_format='{:.4g}'.format)}",
            flush=True,
        )
