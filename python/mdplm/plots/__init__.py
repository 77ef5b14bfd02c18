"""The plots behind the results' ``plot_*`` methods.

Each is computed once, as a ``Chart``. figure.py draws that with matplotlib, and the R package with
base graphics.
"""

from typing import TYPE_CHECKING, Any

from mdplm.errors import optional_import
from mdplm.plots.chart import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Sheet(list[Chart]):
    """Given in place of axes, it collects the charts undrawn."""


def _figure() -> Any:
    """matplotlib is slow to import, and optional."""
    return optional_import("mdplm.plots.figure", "Plots need", "matplotlib")


def drawn(chart: Chart, ax: "Axes | None") -> "Axes":
    return stacked([chart], ax) if isinstance(ax, Sheet) else _figure().draw(chart, ax)


def stacked(charts: list[Chart], axes: Any) -> Any:
    """One above another."""
    if isinstance(axes, Sheet):
        axes += charts
        return axes
    return _figure().draw_stacked(charts, axes)
