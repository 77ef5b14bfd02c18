"""These tests use real R. Without it they skip, unless MDPLM_REQUIRE_R=1."""

import os
from pathlib import Path

import pandas as pd
import pytest

from mdplm.r import session


def unavailable(reason):
    (pytest.fail if os.environ.get("MDPLM_REQUIRE_R") == "1" else pytest.skip)(reason)


def require(*packages):
    try:
        for package in packages:
            session.require_package(package)
    except ImportError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def r():
    """Evaluates R code."""
    require("lme4", "coda")
    from rpy2 import robjects

    return robjects.r


@pytest.fixture(scope="session")
def r_with_package(r):
    require("mdplm")
    return r


@pytest.fixture(scope="session")
def prostate():
    path = Path(__file__).parents[3] / "shared" / "data" / "prostate.csv"
    if not path.exists():
        unavailable("the prostate data are not beside this checkout")
    return pd.read_csv(path).drop(columns="id").dropna()
