"""Saved models: they come back whole, and a bad file is refused."""

import json
import os
import pickle
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mdplm
from mdplm.io import archive as storage
from samples import FAMILIES, fit, mixed, of_family, quick

FIXTURES = Path(__file__).parent / "fixtures"
TABLE = mixed()


@pytest.fixture(scope="module")
def result():
    return quick("y ~ a + g + I(b ** 3)", TABLE, mdplm.MDPLM)


@pytest.fixture
def saved(result, tmp_path):
    result.save(tmp_path / "model.mdplm")
    return tmp_path / "model.mdplm"


@pytest.mark.parametrize("family", FAMILIES)
def test_every_method_survives_saving_and_pickling(family, tmp_path):
    table = of_family(family, 100)
    original = quick("y ~ .", table, mdplm.MDPLM, family=family)
    original.save(tmp_path / "model")
    for copy in (mdplm.load(tmp_path / "model"), pickle.loads(pickle.dumps(original))):
        assert copy.predict(table).equals(original.predict(table))
        assert (
            copy.predict_distribution()
            .logpdf(table.y)
            .equals(original.predict_distribution().logpdf(table.y))
        )
        assert str(copy.summary()) == str(original.summary())


def test_predictions_are_identical_in_a_new_process(result, saved):
    code = "import sys, mdplm; print(mdplm.load(sys.argv[1]).predict().tolist())"
    printed = subprocess.run(
        [sys.executable, "-c", code, saved], capture_output=True, check=True
    ).stdout
    assert json.loads(printed) == result.predict().tolist()


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"r{i}" for i in range(200)], name="who"),
        pd.date_range("2020", periods=200, tz="Europe/Paris"),
        pd.period_range("2020", periods=200, freq="M"),
        pd.MultiIndex.from_product([["a", "b"], range(100)], names=["u", "v"]),
    ],
)
def test_the_index_survives(index, tmp_path):
    fit(mdplm.DPMixture(TABLE.set_axis(index))).save(tmp_path / "model")
    pd.testing.assert_index_equal(mdplm.load(tmp_path / "model").partition().index, index)


def test_without_data_a_file_predicts_but_holds_no_response(result, saved):
    response = TABLE.y.to_numpy()[7].tobytes()
    assert response in saved.read_bytes()
    result.save(saved, keep_data=False)
    assert response not in saved.read_bytes()
    lean = mdplm.load(saved)
    assert (
        lean.predict_distribution(TABLE)
        .quantile(0.1)
        .equals(result.predict_distribution().quantile(0.1))
    )
    assert "Layer of prediction" in str(lean.summary())
    with pytest.raises(ValueError, match="keep_data=False"):
        lean.partition()


def test_any_truncation_or_changed_byte_is_refused(saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (6 * 2**30, limits[1]))
    try:
        for place in [
            0,
            *rng.integers(len(whole), size=60),
            *range(len(whole) - 200, len(whole), 3),
        ]:
            for damaged in (
                whole[:place],
                whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :],
            ):
                saved.write_bytes(damaged)
                with pytest.raises(ValueError, match="cannot load"):
                    mdplm.load(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)


def rewrite(path, old, new):
    """Edits the JSON and renews the checksum, as someone determined would."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old.encode() in members["model.json"]
    members["model.json"] = members["model.json"].replace(old.encode(), new.encode())
    with open(path, "w+b") as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
            archive.comment = bytes(64)
        file.write(storage._digest(file))


def test_a_newer_format_says_so(saved):
    rewrite(saved, '"format": 1', '"format": 2')
    with pytest.raises(ValueError, match="newer format 2"):
        mdplm.load(saved)


def test_a_file_cannot_run_code(saved, tmp_path):
    rewrite(saved, "I(b ** 3)", f"I(open('{tmp_path}/proof', 'w'))")
    with pytest.raises(ValueError, match="listed transform"):
        mdplm.load(saved).predict(TABLE)
    assert not (tmp_path / "proof").exists()
    rewrite(saved, '"record": "Scale"', '"record": "Popen"')
    with pytest.raises(ValueError, match="cannot load"):
        mdplm.load(saved)


def test_a_failed_save_leaves_the_earlier_file(result, saved, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        result.save(saved, keep_data=False)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("name", ["default", "published", "counts", "mixture"])
def test_files_of_format_1_still_open(name):
    """fixtures/make.py wrote them. They must never be written again."""
    model = mdplm.load(FIXTURES / "format1" / f"{name}.mdplm")
    expected = pd.read_csv(FIXTURES / "format1" / "expected.csv")
    values = model.logpdf(expected) if name == "mixture" else model.predict(expected)
    np.testing.assert_allclose(values, expected[name], rtol=1e-8)
    assert len(model.components()) > 0
