"""The treed models of R's tgp package, as a scikit-learn regressor that calls Rscript."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


def has_tgp():
    command = ["Rscript", "-e", "library(tgp)"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


class Treed(RegressorMixin, BaseEstimator):
    """``model`` is "btlm" or "btgp". tgp predicts as it samples, so ``predict`` does the work."""

    def __init__(self, model, sweeps, random_state=None):
        self.model, self.sweeps, self.random_state = model, sweeps, random_state

    def fit(self, x, y):
        self.x_, self.y_ = x, y
        return self

    def predict(self, x):
        script = Path(__file__).resolve().with_suffix(".R")
        arguments = [self.model, str(self.sweeps), str(self.random_state or 0)]
        with tempfile.TemporaryDirectory() as folder:
            for name, values in {"x": self.x_, "y": self.y_, "new": x}.items():
                np.savetxt(Path(folder, f"{name}.txt"), values)
            run = subprocess.run(
                ["Rscript", script, *arguments], cwd=folder, capture_output=True, text=True
            )
            if run.returncode:
                raise RuntimeError(f"tgp failed: {run.stderr}")
            return np.loadtxt(Path(folder, "predicted.txt"))
