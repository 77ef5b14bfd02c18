"""The training rows' labels. Any that are not numbers, strings or times are kept as their text."""

import re
from contextlib import suppress
from datetime import UTC, timedelta, timezone, tzinfo

import pandas as pd

from mdplm.data.labels import plain
from mdplm.io.records import Tree


def _zone_text(zone: tzinfo) -> str:
    """A fixed offset's own name, such as "CET", could be taken for a zone with summer time."""
    offset = zone.utcoffset(None)
    return str(zone) if offset is None else f"tzoffset(None, {offset.total_seconds():.0f})"


def _in_zone(times: pd.DatetimeIndex, text: str) -> pd.DatetimeIndex:
    """A zone that this machine does not know leaves the same instants, in UTC."""
    times = times.tz_localize(UTC)
    if fixed := re.fullmatch(r"tzoffset\(.*, (-?\d+)\)", text):
        return times.tz_convert(timezone(timedelta(seconds=int(fixed[1]))))
    name = re.sub(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", r"\1", text)
    with suppress(Exception):  # each library of zones has its own error
        if not name.startswith("dateutil/"):  # which would open any file
            return times.tz_convert(name)
    return times


class IndexCodec:
    def write(self, index: pd.Index) -> Tree:
        if isinstance(index, pd.MultiIndex):
            return {"levels": [self.write(index.get_level_values(k)) for k in range(index.nlevels)]}
        name = None if index.name is None else plain(index.name)
        if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
            instants = index.tz_convert(None).to_numpy()
            return {"name": name, "values": instants, "zone": _zone_text(index.tz)}
        if isinstance(index, pd.PeriodIndex):
            return {"name": name, "values": index.asi8, "period": index.freqstr}
        values = index.to_numpy()
        return {"name": name, "values": [*map(plain, values)] if values.dtype == object else values}

    def read(self, tree: Tree) -> pd.Index:
        if "levels" in tree:
            return pd.MultiIndex.from_arrays(list(map(self.read, tree["levels"])))
        values, name = tree["values"], tree["name"]
        if "period" in tree:  # format 1 has text, and format 2 ordinals
            build = pd.PeriodIndex if isinstance(values, list) else pd.PeriodIndex.from_ordinals
            return build(values, freq=tree["period"], name=name)
        index = pd.Index(values, name=name)
        return _in_zone(index, tree["zone"]) if "zone" in tree else index
