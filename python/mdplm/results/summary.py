"""A fit's report, in the manner of statsmodels, as text, HTML or LaTeX."""

import re
import textwrap
from dataclasses import dataclass, field
from html import escape

import numpy as np
import pandas as pd

from mdplm.errors import interval_tails
from mdplm.layers.fit import Fit
from mdplm.mixture.features import Continuous
from mdplm.results.diagnostics import (
    has_populations,
    parameter_rows,
    trouble,
    unsettled_populations,
)
from mdplm.results.random_effects import variance_components

_MOST_CLUSTERS, _MOST_TERMS, _WIDEST_CELLS = 4, 12, 84
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def _latex(text: object) -> str:
    return re.sub(r"[\\~^<>|\[\]*&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), str(text))


def number(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.3g}"


@dataclass
class Summary:
    """``tables`` maps each heading to a DataFrame of text.

    statsmodels' own summary class is not used, since it leaves column names unescaped in HTML.
    """

    title: str
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def _grids(self) -> list[tuple[str, list[list[str]]]]:
        """Each table as rows of cells. One with no heading has no header row either."""
        return [
            (
                heading,
                [[heading, *map(str, table.columns)]] * bool(heading)
                + [[str(label), *cells] for label, *cells in table.itertuples()],
            )
            for heading, table in self.tables.items()
        ]

    def as_text(self) -> str:
        blocks = []
        for heading, grid in self._grids():
            widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
            justify = str.rjust if heading else str.ljust
            blocks.append(
                [
                    "  ".join(
                        [row[0].ljust(widths[0]), *map(justify, row[1:], widths[1:])]
                    ).rstrip()
                    for row in grid
                ]
            )
        width = max(len(self.title), *(len(line) for block in blocks for line in block))
        lines = [self.title.center(width).rstrip(), "=" * width]
        for block in blocks:
            lines += [*block, "-" * width]
        lines[-1] = "=" * width
        return "\n".join(
            lines + [line for note in self.notes for line in textwrap.wrap(note, max(width, 60))]
        )

    def as_html(self) -> str:
        parts = [f"<h4>{escape(self.title)}</h4>"]
        for heading, grid in self._grids():
            tags = ["th" if heading else "td"] + ["td"] * (len(grid) - 1)
            rows = (
                "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
                for tag, row in zip(tags, grid, strict=True)
            )
            parts.append(
                '<table class="simpletable">'
                + "".join(f"<tr>{row}</tr>" for row in rows)
                + "</table>"
            )
        return "\n".join(parts + [f"<p>{escape(note)}</p>" for note in self.notes])

    def as_latex(self) -> str:
        parts = [r"\begin{center}", rf"\textbf{{{_latex(self.title)}}}\par\medskip"]
        for heading, grid in self._grids():
            rows = [" & ".join(map(_latex, row)) + r" \\" for row in grid]
            rows[1:1] = [r"\hline"] * bool(heading)
            columns = "l" + ("r" if heading else "l") * (len(grid[0]) - 1)
            parts += [
                rf"\begin{{tabular}}{{{columns}}}",
                r"\hline",
                *rows,
                r"\hline",
                r"\end{tabular}\par\medskip",
            ]
        return "\n".join([*parts, r"\end{center}", *map(_latex, self.notes)])

    __str__ = __repr__ = as_text
    _repr_html_ = as_html


def _listed(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _overview(fit: Fit, noun: str) -> pd.DataFrame:
    counts = fit.layer.draws.n_clusters
    schema = fit.schema
    facts: dict[str, str] = {}
    if schema.coding is not None:
        facts |= {"Response": schema.response, "Family": schema.coding.name}
        if schema.coding.name == "binomial" and schema.coding.response.levels:
            facts["Success"] = str(schema.coding.response.levels[1])
    facts["Rows used"] = str(fit.n_rows)
    if fit.n_dropped:
        facts["Rows left out"] = (
            f"{fit.n_dropped} ({'missing response' if schema.coding else 'empty'})"
        )
    if schema.group_levels:
        facts["Groups"] = str(len(schema.group_levels))
    chances = pd.Series(counts.ravel()).value_counts(normalize=True)
    likely = [f"{count} ({chance:.0%})" for count, chance in chances[:4].items() if chance > 0.005]
    facts[f"{noun.title()}s (probability)"] = ", ".join(likely)
    facts["Chains"] = (
        f"{counts.shape[0]} of {counts.shape[1]} draws, after {fit.schedule.warmup} warm-up sweeps"
    )
    if fit.search is not None:
        facts["Procedure"] = fit.search.procedure
        if sizes := fit.search.validation_sizes:
            facts["Validation"] = f"{len(sizes)} sets, of {np.mean(sizes):.0f} rows on average"
        facts["Layer of prediction"] = str(len(fit.stack.steps))
    return pd.DataFrame({"": facts}).rename(index="{}:".format)


def _layers(fit: Fit) -> pd.DataFrame:
    assert fit.search is not None
    path = pd.DataFrame(fit.search.path)
    table = path.drop(columns=["kept", "train_MAE", "train_MARE"]).map(number)
    return table.rename(columns=lambda name: name.replace("_", " ")).assign(
        kept=np.where(path["kept"], "yes", "no")
    )


def _telling_terms(part: pd.DataFrame) -> pd.Series:
    """Marks the coefficients furthest from zero, or the locations that differ most, for their
    intervals. The noise always shows.
    """
    place = part.groupby("cluster").cumcount()
    centre = part.groupby(place)["estimate"].transform("mean") * (part["quantity"] == "location")
    strength = ((part["estimate"] - centre).abs() / (part["upper"] - part["lower"])).fillna(0)
    strength = strength.mask(part["quantity"] == "noise", np.inf).groupby(place).mean()
    return place.isin(strength.nlargest(_MOST_TERMS).index)


def _cluster_block(part: pd.DataFrame, has_intervals: bool) -> pd.DataFrame:
    shown = part[_telling_terms(part)]
    text = _with_intervals(shown) if has_intervals else shown["estimate"].map(number)
    terms = shown["term"].where(shown["quantity"] != "noise", "noise " + shown["term"])
    count = part["cluster"].nunique()
    cells = pd.DataFrame(text.to_numpy().reshape(count, -1).T, list(terms[shown["cluster"] == 0]))
    if hidden := (len(part) - len(shown)) // count:
        cells.loc[f"({hidden} more)"] = ""
    return cells


def _with_intervals(table: pd.DataFrame) -> pd.Series:
    estimate, lower, upper = (table[name].map(number) for name in ("estimate", "lower", "upper"))
    return estimate + " [" + lower + ", " + upper + "]"


def _cluster_tables(table: pd.DataFrame, noun: str, level: float, summary: Summary) -> None:
    sizes = table.groupby("cluster")["size"].first()
    table = table[table["cluster"] < _MOST_CLUSTERS]
    shares = _with_intervals(table[table["quantity"] == "weight"].round(3)).tolist()
    blocks = {
        "Size and location": pd.DataFrame(
            [list(map(str, sizes[:_MOST_CLUSTERS])), shares], ["rows", f"share [{100 * level:g}%]"]
        )
    }
    if len(part := table[table["quantity"] == "location"]):
        blocks["Size and location"] = pd.concat([*blocks.values(), _cluster_block(part, False)])
    if len(part := table[table["quantity"].isin(["coefficient", "noise"])]):
        blocks[f"Coefficients [{100 * level:g}%]"] = _cluster_block(part, True)
    widest = max(cells.map(len).max().sum() for cells in blocks.values())
    count = _MOST_CLUSTERS - (widest > _WIDEST_CELLS)
    for heading, cells in blocks.items():
        summary.tables[heading] = cells.iloc[:, :count].add_prefix(f"{noun} ")
    if len(rest := sizes[count:]):
        summary.notes.append(
            f"Smaller {noun}s: {len(rest)}, with {rest.sum()} rows. See components()."
        )


def _notes(fit: Fit, noun: str, diagnostics: pd.DataFrame) -> list[str]:
    layout = fit.layer.layout
    bent = [
        f.column.variable.name
        for f in layout.features
        if isinstance(f, Continuous) and f.scale.bend
    ]
    quiet = [
        f.column.variable.name
        for f, is_quiet in zip(layout.features, layout.quiet, strict=True)
        if is_quiet
    ]
    notes = []
    if fit.search is not None:
        notes.append(f"{noun.title()}s and coefficients describe layer 0.")
    if bent:
        notes.append(f"Transformed, with slopes averaged in their own units: {_listed(bent)}.")
    if quiet:
        notes.append(f"No sign of mattering, so the shares do not depend on: {_listed(quiet)}.")
    messages = [
        message for message in (trouble(fit), unsettled_populations(fit, diagnostics)) if message
    ]
    notes += [f"Warning: {message}." for message in messages]
    notes.append(
        f"The Monte Carlo error of a prediction is {fit.relative_error:.0%} of its predictive sd."
    )
    return notes


def _diagnostics(fit: Fit, diagnostics: pd.DataFrame) -> pd.DataFrame:
    others = parameter_rows(diagnostics)
    shown = diagnostics.drop(others.index)
    if fit.layer.layout.has_populations:  # alpha concerns only the cells
        shown = shown.drop("alpha")
    if len(others):
        shown.loc["worst parameter"] = [np.nan, np.nan, others["r_hat"].max(), others["ess"].min()]
    return shown.rename(columns={"r_hat": "R-hat", "ess": "ESS"}).map(number)


def summarize(
    fit: Fit, components: pd.DataFrame | None, diagnostics: pd.DataFrame, level: float
) -> Summary:
    noun = "population" if has_populations(fit, diagnostics) else "cluster"
    summary = Summary(f"{fit.model} results", {"": _overview(fit, noun)})
    if fit.search is not None and fit.search.path:
        summary.tables["Layer"] = _layers(fit)
    if components is not None:
        _cluster_tables(components, noun, level, summary)
    if fit.layer.layout.factors:
        table = variance_components(fit, interval_tails(level))
        terms = table["term"].where(
            table["term"].str.startswith("cor("), "sd(" + table["term"] + ")"
        )
        cells = {f"estimate [{100 * level:g}%]": _with_intervals(table)}
        summary.tables["Random effects"] = pd.DataFrame(cells).set_axis(
            table["group"] + ": " + terms
        )
    summary.tables["Diagnostics"] = _diagnostics(fit, diagnostics)
    summary.notes += _notes(fit, noun, diagnostics)
    return summary
