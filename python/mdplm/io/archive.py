"""The saved-model file: a zip of JSON and arrays, with no code. docs/format.md describes it."""

import hashlib
import io
import json
import math
import os
import zipfile
from dataclasses import fields, replace
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import numpy as np
import pandas as pd

from mdplm import __version__
from mdplm.data.covariates import Covariates, Part
from mdplm.data.expressions import Expression
from mdplm.data.labels import plain
from mdplm.data.random_effects import Grouping, RandomTerm
from mdplm.data.response import Response
from mdplm.data.rows import Column, Rows
from mdplm.data.scales import Scale
from mdplm.data.schema import Schema, Training
from mdplm.data.variables import Variable
from mdplm.families import FAMILIES
from mdplm.gp.patches import Cut, Patch, Profile
from mdplm.gp.smoother import Smoother
from mdplm.layers.centred import CentredClusters
from mdplm.layers.extensions import DefaultExtension, GroupedExtension, PublishedExtension, Step
from mdplm.layers.noise import NoiseScale
from mdplm.layers.ridge import Line, RidgeClusters
from mdplm.layers.search import Findings
from mdplm.layers.stack import Stack
from mdplm.mixture.features import Categorical, Circular, Continuous, Count
from mdplm.mixture.fitted import Layer
from mdplm.mixture.layout import Layout
from mdplm.mixture.outcome import Outcome
from mdplm.mixture.sampling import Draws, Schedule
from mdplm.prior import NormalPrior, Prior, VariancePrior
from mdplm.results.base import Fit
from mdplm.results.density import DPMixtureResults
from mdplm.results.multilevel import MDPLMResults
from mdplm.results.regression import RegressionResults

FORMAT = 1
_DIGEST_SIZE = 64
# Their names and fields are the format: a change needs a new FORMAT, and a migration in load().
RECORDS: dict[str, type] = {
    record.__name__: record
    for record in (
        *(
            Fit,
            Schema,
            Covariates,
            Part,
            Expression,
            Column,
            Variable,
            Training,
            Rows,
            Response,
            Schedule,
        ),
        *(Stack, Findings, Step, DefaultExtension, GroupedExtension, PublishedExtension),
        *(CentredClusters, RidgeClusters, Line, NoiseScale, Smoother, Profile, Cut, Patch),
        *(Layer, Layout, Outcome, Draws, Scale, Continuous, Categorical, Count, Circular),
        *(Grouping, RandomTerm),
        *(Prior, NormalPrior, VariancePrior, *FAMILIES.values()),
    )
}


def _index_parts(index: pd.Index) -> dict[str, Any]:
    """Labels that are not numbers, strings or times are kept as their text."""
    name = None if index.name is None else plain(index.name)
    if isinstance(index, pd.MultiIndex):
        return {"levels": [index.get_level_values(level) for level in range(index.nlevels)]}
    if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        return {"name": name, "values": index.tz_convert(None).to_numpy(), "zone": str(index.tz)}
    if isinstance(index, pd.PeriodIndex):
        return {"name": name, "values": index.astype(str).tolist(), "period": index.freqstr}
    values = index.to_numpy()
    return {"name": name, "values": list(map(plain, values)) if values.dtype == object else values}


def _index_from(parts: dict[str, Any]) -> pd.Index:
    if "levels" in parts:
        return pd.MultiIndex.from_arrays(parts["levels"])
    if "period" in parts:
        return pd.PeriodIndex(parts["values"], freq=parts["period"], name=parts["name"])
    index = pd.Index(parts["values"], name=parts["name"])
    return index.tz_localize("UTC").tz_convert(parts["zone"]) if "zone" in parts else index


def _encode(value: Any, archive: zipfile.ZipFile) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list):
        return [_encode(item, archive) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), archive)}
    if isinstance(value, dict):
        return {"dict": _encode([list(pair) for pair in value.items()], archive)}
    if isinstance(value, pd.Index):
        return {"index": _encode(_index_parts(value), archive)}
    if isinstance(value, np.ndarray):
        name = f"arrays/{len(archive.filelist)}.npy"
        with archive.open(name, "w", force_zip64=True) as member:
            np.lib.format.write_array(member, value, allow_pickle=False)
        return {"array": name}
    record = RECORDS[type(value).__name__]
    contents = {
        field.name: _encode(getattr(value, field.name), archive) for field in fields(record)
    }
    return {"record": record.__name__, "fields": contents}


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    match node:
        case list():
            return [_decode(item, archive) for item in node]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(_decode(items, archive))
        case {"dict": pairs}:
            return dict(_decode(pairs, archive))
        case {"index": parts}:
            return _index_from(_decode(parts, archive))
        case {"array": name}:
            with archive.open(name) as member:
                return np.lib.format.read_array(member, allow_pickle=False)
        case {"record": name, "fields": contents}:
            parts = {key: _decode(item, archive) for key, item in contents.items()}
            if name == "Schema" and "family" in parts:
                parts["coding"] = parts.pop("family")
            if name == "Rows" and "y" in parts:
                parts["response"] = Response(*map(parts.pop, ("y", "trials", "offset")))
            return RECORDS[name](**parts)
    return node


def _digest(file: IO[bytes]) -> bytes:
    """Of all but the end of the file, which holds it."""
    remaining, digest = file.seek(0, io.SEEK_END) - _DIGEST_SIZE, hashlib.sha256()
    file.seek(0)
    while remaining > 0:
        digest.update(file.read(min(remaining, 2**22)))
        remaining -= 2**22
    return digest.hexdigest().encode()


def _without_data(fit: Fit) -> Fit:
    layers = [
        layer
        if layer.groups is not None
        else replace(layer, draws=replace(layer.draws, labels=np.zeros((0, 0), np.uint16)))
        for layer in fit.stack.layers
    ]
    return replace(fit, training=None, stack=replace(fit.stack, layers=layers))


def write(fit: Fit, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        header = {"format": FORMAT, "written_by": __version__, "model": _encode(fit, archive)}
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header, allow_nan=False))
        archive.comment = bytes(_DIGEST_SIZE)
    file.write(_digest(file))


def save(fit: Fit, path: str | os.PathLike[str], keep_data: bool) -> None:
    """Writes beside the target and then renames, so a failure leaves any earlier file intact."""
    target = Path(path).resolve()
    temporary = target.with_name(f".mdplm-{uuid4().hex}.partial")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {target}: its folder does not exist")
    try:
        with open(temporary, "x+b") as file:
            if target.exists():
                temporary.chmod(target.stat().st_mode)
            write(fit if keep_data else _without_data(fit), file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def _read(file: IO[bytes]) -> Fit:
    with zipfile.ZipFile(file) as archive:
        if any(member.file_size > 1000 * (member.compress_size + 1) for member in archive.filelist):
            raise ValueError("it has an oversized part")
        header = json.loads(archive.read("model.json"))
        if header["format"] > FORMAT:
            raise ValueError(
                f"it has the newer format {header['format']}; upgrade mdplm to open it"
            )
        if header["format"] != FORMAT or _digest(file) != file.read():
            raise ValueError("it was altered or damaged, since its checksum does not match")
        fit = _decode(header["model"], archive)
    if not isinstance(fit, Fit):
        raise ValueError("it holds no model")
    return fit


def load(path: str | os.PathLike[str]) -> RegressionResults | MDPLMResults | DPMixtureResults:
    """Read a file written by ``save``. No code in the file is ever run."""
    with open(path, "rb") as file:
        try:
            fit = _read(file)
            if fit.schema.coding is None:
                return DPMixtureResults(fit)
            return RegressionResults(fit) if fit.findings is None else MDPLMResults(fit)
        except Exception as error:  # damage can surface as almost any kind of error
            reason = (
                error
                if type(error) is ValueError
                else f"it is truncated, damaged or not a model ({error!r})"
            )
            raise ValueError(f"cannot load {os.fspath(path)!r}: {reason}") from error
