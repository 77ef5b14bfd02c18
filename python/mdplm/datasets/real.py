"""The papers' data. They are not ours to redistribute, so each is downloaded on first use."""

import warnings
from typing import Any

import pandas as pd

from mdplm.datasets.download import RemoteFile, data_package

_DPGLM = ("laurenahannah/dpglm", "54878805d966e7d24cb1016242d3f7cf76ab6645")
_CONCRETE = RemoteFile(
    *_DPGLM, "concrete.xls", "0947f999b1d5868f11f04ceb6a5e1c652f8dd4da670990a1170e76b0d38cb200"
)
_SOLAR_FLARE = RemoteFile(
    *_DPGLM, "Solar.xls", "ffdb69a604975290162296fccae56422998ea847aeb43e87495c6e2e0482dabf"
)
_CMB = RemoteFile(
    "stinco/local-polynomial-regression-lecture",
    "227f7bd4229dc1c8db065bb4448602c7847178d1",
    "data/wmap.dat",
    "f2edb1d98146c7b0dc981e5f202543bf971485536123da0b12bc971e774b3442",
)
_PROSTATE = RemoteFile(
    "cran/lsm",
    "2401bb9f81cf605cf117b1cc1caef8c9d66e02c1",
    "data/pros.rda",
    "f0d652361146777ae7d4ff03f87ed12a2284cab5dca3cf436e54eaf267960871",
)


def _read_workbook(file: RemoteFile, **options: Any) -> Any:
    data_package("python_calamine")
    return pd.read_excel(file.fetch(), engine="calamine", **options)


def load_concrete() -> pd.DataFrame:
    """The compressive strength of concrete (Yeh 1998).

    Returns
    -------
    pandas.DataFrame
        1,030 rows: seven ingredients in kg/m3, ``age`` in days, and the response ``strength`` in
        MPa. The source's 25 duplicate rows are kept.

    Raises
    ------
    OSError
        If the file is neither cached nor reachable. The message says which file to put where.
    """
    names = [
        "cement",
        "blast_furnace_slag",
        "fly_ash",
        "water",
        "superplasticizer",
        "coarse_aggregate",
        "fine_aggregate",
        "age",
        "strength",
    ]
    return _read_workbook(_CONCRETE, sheet_name="Clean", names=names)


def load_solar_flare() -> pd.DataFrame:
    """Flares from active regions of the sun (Bradshaw 1989).

    Returns
    -------
    pandas.DataFrame
        1,389 rows. The first 11 columns are categorical covariates, though most are coded as
        integers. ``c_flares``, ``m_flares`` and ``x_flares`` count the next 24 hours' flares by
        class, and the response ``total_flares`` is their sum.

    Raises
    ------
    OSError
        If the file is neither cached nor reachable. The message says which file to put where.
    """
    names = [
        "section",
        "zurich_class",
        "largest_spot_size",
        "spot_distribution",
        "activity",
        "evolution",
        "previous_activity",
        "historically_complex",
        "became_complex",
        "area",
        "largest_spot_area",
        "c_flares",
        "m_flares",
        "x_flares",
        "total_flares",
    ]
    sheets = _read_workbook(
        _SOLAR_FLARE, sheet_name=["69 Data", "78 Data"], header=None, usecols="A:N,P", names=names
    )
    table = pd.concat(sheets, ignore_index=True)
    # The workbook counts its sections from 0, and UCI from 1.
    return table.assign(section=table["section"] + 1)


def load_cmb() -> pd.DataFrame:
    """The power spectrum of the cosmic microwave background (Bennett et al. 2003).

    Returns
    -------
    pandas.DataFrame
        899 rows: the multipole ``ell``, which is the only covariate; the response ``cl``; and its
        standard error ``se``, the sum of ``measerr`` and ``cosmic``.

    Raises
    ------
    OSError
        If the file is neither cached nor reachable. The message says which file to put where.
    """
    return pd.read_csv(_CMB.fetch(), sep=r"\s+").rename(columns=str.lower)


def load_prostate() -> pd.DataFrame:
    """Capsular penetration in prostate cancer (Hosmer and Lemeshow 2000).

    Returns
    -------
    pandas.DataFrame
        380 rows: ``id``, the response ``capsule`` (1 if penetrated), ``age``, ``race``, ``dpros``,
        ``dcaps``, ``psa``, ``vol`` and ``gleason``. ``race``, ``dpros`` and ``dcaps`` are coded
        categories. Four rows have a missing value.

    Raises
    ------
    OSError
        If the file is neither cached nor reachable. The message says which file to put where.
    """
    rdata = data_package("rdata")
    with warnings.catch_warnings():
        # The file holds a tibble, which rdata rightly reads as a data frame.
        warnings.filterwarnings("ignore", "Missing constructor for R class")
        table = rdata.read_rda(_PROSTATE.fetch())["pros"]
    table = table.rename(columns=str.lower).reset_index(drop=True)
    whole = ["id", "capsule", "age", "dpros", "dcaps", "gleason"]
    return table.astype(dict.fromkeys(whole, "int64"))
