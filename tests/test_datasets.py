"""The loaders, against a local server, and the simulations, against their equations."""

import hashlib
import shutil
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mdplm import datasets
from mdplm.datasets import download, real

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
FILES = {
    "concrete": "concrete.xls",
    "solar_flare": "Solar.xls",
    "cmb": "wmap.dat",
    "prostate": "pros.rda",
}
CONTENT = b"1 2 3\n"
SMALL = download.RemoteFile("owner/name", "abc", "data/a.dat", hashlib.sha256(CONTENT).hexdigest())
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared/data")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A cache folder that does not exist yet. Downloads go to a closed port."""
    for name in ("pooch", "python_calamine", "rdata"):
        pytest.importorskip(name)
    monkeypatch.setenv("MDPLM_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield tmp_path / "cache"


@pytest.fixture
def served(cache, monkeypatch):
    """A dict from paths to bytes. Downloads go to a server that gives out each entry once."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            # Taken before the reply, after which the test may already be adding the next entry.
            content = files.pop(self.path, None)
            self.send_response(404 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
        yield files
        server.shutdown()


def assert_loads(name):
    expected = pd.read_csv(SHARED / f"{name}.csv")
    pd.testing.assert_frame_equal(getattr(datasets, f"load_{name}")(), expected, rtol=1e-11)


def listed_path(file):
    """Where the list of sources says that a file is."""
    lines = (SHARED / "SOURCES.md").read_text(encoding="utf-8").splitlines()
    (row,) = (line for line in lines if line.startswith(f"| {file} |"))
    return "/" + "/".join(cell.strip() for cell in row.split("|")[2:5])


@needs_shared
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", FILES)
def test_a_loader_downloads_from_the_listed_address(name, served, cache):
    served[listed_path(FILES[name])] = (SHARED / "upstream" / FILES[name]).read_bytes()
    assert_loads(name)
    assert [path.name for path in cache.iterdir()] == [FILES[name]]


@needs_shared
@pytest.mark.parametrize("name", FILES)
def test_a_file_put_in_the_cache_loads_offline(name, cache):
    cache.mkdir()
    shutil.copy(SHARED / "upstream" / FILES[name], cache)
    assert_loads(name)


@pytest.mark.parametrize("name", FILES)
def test_offline_the_error_says_which_file_to_put_where(name, cache):
    with pytest.raises(OSError, match="is not in the cache") as caught:
        getattr(datasets, f"load_{name}")()
    remote = getattr(real, f"_{name.upper()}")
    for part in (remote.url, remote.sha256, str(cache / FILES[name]), "MDPLM_DATA"):
        assert part in str(caught.value)
    assert not list(cache.glob("*"))


def test_a_file_is_downloaded_once(served):
    served["/owner/name/abc/data/a.dat"] = CONTENT
    assert [SMALL.fetch().read_bytes() for _ in range(2)] == [CONTENT] * 2


@pytest.mark.parametrize("path", ["/owner/name/abc/data/a.dat", "/elsewhere"])
def test_a_changed_or_missing_download_is_not_kept(path, served, cache):
    served[path] = b"something else"
    with pytest.raises(OSError, match="downloading it failed"):
        SMALL.fetch()
    assert not list(cache.glob("*"))


def test_a_damaged_file_is_refused_until_it_can_be_replaced(served, cache):
    cache.mkdir()
    (cache / "a.dat").write_bytes(CONTENT[:-1])
    with pytest.raises(OSError, match="a.dat has the wrong checksum"):
        SMALL.fetch()
    served["/owner/name/abc/data/a.dat"] = CONTENT
    assert SMALL.fetch().read_bytes() == CONTENT


def test_the_cache_is_the_users_own_unless_moved(cache, monkeypatch):
    monkeypatch.setenv("MDPLM_DATA", "~/tables")
    assert download.cache_folder() == Path.home() / "tables"
    monkeypatch.setenv("MDPLM_DATA", "")
    assert download.cache_folder() == download.data_package("pooch").os_cache("mdplm")


@pytest.mark.parametrize(
    ("name", "package"), [("cmb", "pooch"), ("concrete", "python_calamine"), ("prostate", "rdata")]
)
def test_a_missing_package_is_named_before_any_download(name, package, cache, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=f"pip install {package}"):
        getattr(datasets, f"load_{name}")()


def assert_follows(values, law):
    assert stats.kstest(values, law.cdf).pvalue > 0.001


@pytest.mark.parametrize(
    "simulate",
    [
        datasets.hidden_effect,
        datasets.line_and_cubic,
        datasets.heteroscedastic,
        datasets.bridge_costs,
    ],
)
def test_the_seed_decides_a_simulation(simulate):
    table = simulate(25, seed=1)
    assert len(table) == 25
    assert table.equals(simulate(25, seed=np.random.default_rng(1)))
    assert not table.equals(simulate(25, seed=2))


def test_hidden_effect_is_two_planes():
    x1, x2, y = datasets.hidden_effect(20_000, noise=0.1, seed=0).to_numpy().T
    above = x2 > x1
    assert_follows((y + 2 * x1 + x2)[above], stats.norm(20, 0.1))
    assert_follows((y - 2 * x1 - 4 * x2)[~above], stats.norm(5, 0.1))
    assert_follows(np.r_[x1, x2], stats.uniform())


def test_line_and_cubic_has_half_its_rows_on_each():
    x, z, y = datasets.line_and_cubic(20_000, noise=2, seed=0).to_numpy().T
    assert_follows((y - 5 * x)[z == 0], stats.norm(0, 2))
    assert_follows((y - x**3)[z == 1], stats.norm(0, 2))
    assert_follows(x, stats.uniform(0, 10))
    assert z.mean() == pytest.approx(0.5, abs=0.02)


def test_heteroscedastic_noise_grows_with_x():
    x, y = datasets.heteroscedastic(20_000, seed=0).to_numpy().T
    assert_follows((np.exp(y) - 1 - x) / (x / 8), stats.norm())
    assert_follows(x, stats.uniform(0, 50))


def test_bridge_costs_has_lees_columns():
    table = datasets.bridge_costs(seed=0)
    assert table.shape == (505, 14)
    assert table.select_dtypes("category").nunique().to_dict() == {
        "S147_ST_B_C": 2,
        "S102_ROAD_SYSTEM": 3,
        "NEPA_DOC": 2,
        "PLAN_RESP": 2,
        "GEO_AREA": 4,
        "N26_R_U": 2,
    }
    numbers = table.select_dtypes("number")
    assert " ".join(numbers) == "RW ST LEN TIP_COST ROW_COST ROW_RATIO N45_NUM_MAIN_SPAN PE_RATIO"
    assert (numbers > 0).all(axis=None)
    assert (table.RW + table.ST < 1).all()
    np.testing.assert_allclose(table.ROW_COST / table.TIP_COST, table.ROW_RATIO)


def test_bridge_costs_mixes_its_three_equations():
    table = datasets.bridge_costs(20_000, seed=0)
    size = np.log(table.TIP_COST.to_numpy() / 1e6)[:, None]
    rest = np.log(table.PE_RATIO) - table.ROW_RATIO - 0.2 * (table.PLAN_RESP == "private")
    weights = [0.55, 0.25, 0.2] * stats.norm.pdf(size, np.log([0.7, 3.5, 0.9]), 0.4)
    laws = stats.norm(np.log([20, 16, 45]) - [0.5, 0.2, 0.4] * size, [0.15, 0.15, 0.25])
    places = np.average(laws.cdf(rest.to_numpy()[:, None]), axis=1, weights=weights)
    assert_follows(places, stats.uniform())
