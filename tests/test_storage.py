"""Saved models: they come back whole, and a bad file is refused."""

import io
import json
import os
import pickle
import re
import resource
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from dateutil import tz
from hypothesis import given, settings
from hypothesis import strategies as st

import mdplm
from mdplm.io import archive as storage
from mdplm.io import records, schema
from mdplm.io.index import IndexCodec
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


def reloaded(result, index):
    training = replace(result._fit.training, index=index)
    storage.write(replace(result._fit, training=training), file := io.BytesIO())
    return storage.read(file).training.index


ZONES = [
    *(tz.tzoffset("mine", 5400), tz.tzutc(), ZoneInfo("Asia/Tokyo")),
    *(timezone(timedelta(hours=1), "CET"), timezone(timedelta(hours=-3), "ship's time"), "UTC"),
]


@pytest.mark.parametrize("zone", ZONES, ids=str)
def test_times_come_back_as_the_same_instants_on_the_same_clock(result, zone):
    index = pd.date_range("2020", periods=200, freq="2D", tz=zone)
    assert [t.isoformat() for t in reloaded(result, index)] == [t.isoformat() for t in index]


@pytest.mark.parametrize(
    ("text", "hour"), [("tzfile('/any/zoneinfo/Europe/Paris')", 1), ("no such zone", 0)]
)
def test_a_zone_is_found_by_its_files_name_or_else_is_utc(text, hour):
    tree = {"name": None, "values": np.array(["2020"], "datetime64[ns]"), "zone": text}
    assert IndexCodec().read(tree)[0].hour == hour


LABELS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.binary(), st.decimals()),
    *(st.dates(), st.times(), st.complex_numbers(), st.just(pd.NA), st.just(pd.NaT)),
)
TIMES = st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)) | st.none(), min_size=1)
INDEXES = st.one_of(
    st.builds(pd.Index, st.lists(LABELS, min_size=1), dtype=st.just(object)),
    st.builds(pd.CategoricalIndex, st.lists(st.text("ab") | st.none(), min_size=1)),
    st.builds(pd.Index, st.lists(st.integers(0, 9) | st.none()), dtype=st.just("Int64")),
    st.builds(pd.interval_range, st.integers(-5, 5), periods=st.integers(1, 5)),
    st.builds(pd.timedelta_range, st.just("1s"), periods=st.integers(1, 5)),
    st.builds(pd.PeriodIndex, TIMES, freq=st.sampled_from(["Q-MAR", "W", "2D", "Y", "h"])),
    st.builds(
        lambda times, zone: pd.DatetimeIndex(times, tz="UTC").tz_convert(zone),
        TIMES,
        st.sampled_from([*ZONES, tz.tzlocal()]),
    ),
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(INDEXES, LABELS.filter(lambda name: name is not pd.NA).map(repr) | st.tuples(st.text()))
def test_whatever_index_saves_also_loads(result, index, name):
    assert len(reloaded(result, index.set_names([name]))) == len(index)


def numbers_in(path):
    with zipfile.ZipFile(path) as archive:
        found = []
        json.loads(archive.read("model.json"), parse_float=lambda text: found.append(float(text)))
        arrays = [np.load(archive.open(name)) for name in archive.namelist() if "npy" in name]
    return np.concatenate([found, *map(np.ravel, arrays)])


@pytest.mark.parametrize("n", [8, 30, 200])
def test_without_data_a_file_predicts_alike_but_holds_no_rows_value(n, tmp_path):
    table = mixed(n).assign(b=lambda t: np.exp(t.b), c=lambda t: -np.exp(t.b * t.a / 9))
    original, path = quick("y ~ .", table), tmp_path / "model"
    values = table[["a", "b", "c", "y"]].to_numpy().ravel()

    def count_held():
        return np.isclose(values[:, None], numbers_in(path), 0, 1e-9).any(axis=1).sum()

    original.save(path)
    assert count_held() == len(values)
    original.save(path, keep_data=False)
    assert count_held() == 0
    lean = mdplm.load(path)
    for feature in lean._fit.layer.layout.features:
        if hasattr(feature, "scale"):
            top = feature.scale.origin + feature.scale.unit
            assert top > table[feature.column.variable.name].max() + 1e-9
    assert np.median(np.abs(lean.predict(table) - original.predict())) < 0.2 / n
    assert "Rows used" in str(lean.summary())
    with pytest.raises(ValueError, match="keep_data=False"):
        lean.partition()


def test_without_data_no_cluster_marks_a_lone_row(tmp_path):
    table = pd.DataFrame({"x": np.r_[np.random.default_rng(0).normal(size=60), 15]})
    original = fit(mdplm.DPMixture(table))
    original.save(tmp_path / "model", keep_data=False)
    change = mdplm.load(tmp_path / "model").logpdf(table) - original.logpdf()
    assert change[60] < -0.5
    assert change[:60].abs().max() < 0.1


def test_a_model_that_needs_its_rows_is_not_saved_without_them(result, tmp_path):
    with pytest.raises(ValueError, match=r"fit.layers\[0\].save"):
        result.save(tmp_path / "model", keep_data=False)
    for formula, n in ("y ~ bs(a, df=5)", 50), ("y ~ a", 3):
        with pytest.raises(ValueError, match="cannot leave the rows out"):
            quick(formula, TABLE[:n]).save(tmp_path / "model", keep_data=False)
    assert not list(tmp_path.iterdir())
    # Without the cubed column, whose farthest rows have cells to themselves and would lose them
    result = quick("y ~ a + b + g", TABLE, mdplm.MDPLM)
    result.layers[0].save(tmp_path / "model", keep_data=False)
    shared = mdplm.load(tmp_path / "model").predict(TABLE)
    np.testing.assert_allclose(shared, result.predict(layer=0), atol=0.02)


def test_a_pipe_is_written_to_and_stays_a_pipe(result, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as reader:
        received = reader.submit(pipe.read_bytes)
        result.save(pipe)
    assert pipe.is_fifo()
    assert storage.read(io.BytesIO(received.result())).n_rows == 200


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_file_keeps_its_owner_mode_and_other_names(result, saved, is_linked):
    if os.geteuid() == 0:
        os.chown(saved, 1234, 1234)
    saved.chmod(0o640)
    if is_linked:
        os.link(saved, saved.with_name("other"))
    before = saved.stat()
    result.layers[0].save(saved)
    for part in ("st_uid", "st_gid", "st_mode", "st_nlink"):
        assert getattr(saved.stat(), part) == getattr(before, part)
    assert type(mdplm.load(saved)) is mdplm.RegressionResults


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
    rewrite(saved, '"format": 2', '"format": 3')
    with pytest.raises(ValueError, match="newer format 3"):
        mdplm.load(saved)


def test_a_file_cannot_run_code(saved, tmp_path):
    rewrite(saved, "I(b ** 3)", f"I(open('{tmp_path}/proof', 'w'))")
    with pytest.raises(ValueError, match="listed transform"):
        mdplm.load(saved).predict(TABLE)
    assert not (tmp_path / "proof").exists()
    rewrite(saved, '"kind": "continuous"', '"kind": "Popen"')
    with pytest.raises(ValueError, match="cannot load"):
        mdplm.load(saved)


def test_a_failed_save_leaves_the_earlier_file(result, saved, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        result.layers[0].save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.mdplm")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_every_earlier_file_opens_whole(path, tmp_path):
    """fixtures/make.py wrote them. They must never be written again."""
    model, table = mdplm.load(path), pd.read_csv(path.with_name("expected.csv")).dropna()
    model.save(tmp_path / "again")
    for copy in model, mdplm.load(tmp_path / "again"):
        is_density = isinstance(copy, mdplm.DPMixtureResults)
        values = copy.logpdf(table) if is_density else copy.predict(table)
        np.testing.assert_allclose(pd.DataFrame(values).iloc[:, -1], table[path.stem], rtol=1e-7)
        for layer in getattr(copy, "layers", [copy]):
            assert len(layer.partition()) == layer.nobs
            assert re.search("(cluster|population) 0", str(layer.summary()))
        if not is_density:
            lower, upper = copy.credible_band(table)
            assert (lower < upper).all(axis=None)


def records_in(codec, found):
    if isinstance(codec, records.Record) and codec not in found:
        found.append(codec)
        for part in codec.keys.values():
            records_in(part, found)
    for part in getattr(codec, "kinds", {"": getattr(codec, "item", None)}).values():
        if part is not None:
            records_in(part, found)
    return found


def test_the_schema_leaves_nothing_out_and_is_documented(saved):
    page = (FIXTURES.parents[1] / "docs" / "format.md").read_text()
    with zipfile.ZipFile(saved) as archive:
        text = archive.read("model.json").decode()
    for record in records_in(schema.FIT, []):
        assert set(record.keys) == {field.name for field in fields(record.build)}
        assert [key for key in record.keys if f"`{key}`" not in page] == []
        assert f'"{record.build.__name__}"' not in text
