"""Format 2: every key of a saved model. docs/format.md says what each means.

No class name reaches the file, so classes can be renamed freely. To add a key, give its attribute
a default and list it here and in that page; earlier files then still open.
"""

from dataclasses import fields

from mdplm.data.covariates import Covariates, Part
from mdplm.data.expressions import Expression
from mdplm.data.random_effects import Grouping, RandomTerm
from mdplm.data.response import Response
from mdplm.data.rows import Column, Rows
from mdplm.data.scales import Scale
from mdplm.data.schema import Schema, Training
from mdplm.data.variables import Variable
from mdplm.families import FAMILIES, Normal
from mdplm.gp.kernel import Kernel
from mdplm.gp.patches import Cut, Patch
from mdplm.gp.process import GaussianProcess
from mdplm.io.index import IndexCodec
from mdplm.io.records import Each, OneOf, Record
from mdplm.layers.direction import Direction
from mdplm.layers.extensions import GroupedExtension, UngroupedExtension
from mdplm.layers.fit import Fit
from mdplm.layers.inputs import Inputs
from mdplm.layers.noise import NoiseScale
from mdplm.layers.published import PublishedExtension
from mdplm.layers.search import SearchRecord
from mdplm.layers.stack import Stack, Stage, Step
from mdplm.mixture.draws import Cells, Draws
from mdplm.mixture.factors import Factor
from mdplm.mixture.features import Categorical, Circular, Continuous, Count
from mdplm.mixture.fitted import Layer
from mdplm.mixture.layout import Layout
from mdplm.mixture.outcome import Outcome
from mdplm.mixture.sampling import Schedule
from mdplm.prior import NormalPrior, Prior, VariancePrior
from mdplm.trees import Trees

# From a table to rows

VARIABLE = Record(Variable, "name column kind levels period is_indicator")
COLUMN = Record(Column, "locates regresses may_bend has_reference", variable=VARIABLE)
EXPRESSION = Record(Expression, "text states")
PRODUCTS = Each(Each(Record(Part, "has_reference width", source=OneOf(expression=EXPRESSION))))
# A family's keys, besides its response, are plain data.
FAMILY = OneOf(
    **{
        name: Record(family, " ".join(f.name for f in fields(family)), response=VARIABLE)
        for name, family in (FAMILIES | {"censored_gaussian": Normal}).items()
    }
)
RANDOM_TERM = Record(
    RandomTerm,
    "effects is_correlated means",
    grouping=Record(Grouping, "columns labels"),
    products=PRODUCTS,
)
SCHEMA = Record(
    Schema,
    "response has_intercept roles group_levels array_columns",
    covariates=Record(Covariates, "n_variables", columns=Each(COLUMN), derived_terms=PRODUCTS),
    coding=FAMILY,
    response_expression=EXPRESSION,
    offsets=Each(EXPRESSION),
    random_terms=Each(RANDOM_TERM),
)
ROWS = Record(
    Rows, "x group noise_scale levels z", response=Record(Response, "y trials offset censored")
)

# One layer

NORMAL = Record(NormalPrior, "mean spread mean_scale spread_scale tail_degrees")
VARIANCE = Record(VariancePrior, "variance degrees scale degrees_range")
PRIOR = Record(
    Prior,
    "concentration concentration_limit covariance_form correlated_coefficients smoothing "
    "smoothing_scale covariate_floor response_floor population_odds mixing",
    **dict.fromkeys(["location", "coefficient", "dispersion", "random_effects"], NORMAL),
    **dict.fromkeys(["covariance", "noise", "count", "circular"], VARIANCE),
)
SCALE = Record(Scale, "origin unit bend mean sd is_constant linear")
_SHARED = "source points frequencies shift locates regresses"
FEATURE = OneOf(
    continuous=Record(
        Continuous, f"{_SHARED} floor", column=COLUMN, scale=SCALE, kernel_scale=SCALE
    ),
    categorical=Record(Categorical, _SHARED, column=COLUMN),
    count=Record(Count, f"{_SHARED} unit spread", column=COLUMN),
    circular=Record(Circular, f"{_SHARED} floor", column=COLUMN),
)
OUTCOME = Record(
    Outcome,
    "baseline spread bounds floor reach is_conjugate is_censored intercept_spread",
    family=FAMILY,
)
LAYOUT = Record(
    Layout,
    "has_intercept quiet is_full has_populations",
    factors=Each(Record(Factor, "terms sources standardizer blocks levels")),
    features=Each(FEATURE),
    outcome=OUTCOME,
    prior=PRIOR,
)
DRAWS = Record(
    Draws,
    "parameters weights starts n_clusters concentration log_likelihood labels labelled "
    "block_starts hyperparameters effects effect_covariances",
    cells=Record(Cells, "parameters weights starts shares mixing"),
)
LAYER = Record(Layer, "groups is_settled", layout=LAYOUT, draws=DRAWS)

# From one layer to the next

PATCHES = OneOf(patch=Record(Patch, "points heights"))
PATCHES.kinds["cut"] = Record(Cut, "column threshold", below=PATCHES, above=PATCHES)
KERNEL = Record(Kernel, "matern laplace caps laplace_share nugget smoothness")
PROCESS = Record(GaussianProcess, kernel=KERNEL, patches=PATCHES)
TREES = Record(Trees, "centre unit columns thresholds leaves factors orders")
DIRECTION = Record(
    Direction,
    "trend trend_bounds released training targets weights slope shift bounds",
    inputs=Record(Inputs, "gapped quiet", features=Each(FEATURE), trend_features=Each(FEATURE)),
    process=PROCESS,
    trees=TREES,
)
NOISE_SCALE = Record(NoiseScale, "low high centre slopes unit", trees=TREES, process=PROCESS)
STEP = Record(Step, "noise_rate tree_share sharpens")
EXTENSION = OneOf(
    published=Record(PublishedExtension, "centres residuals spread", step=STEP),
    grouped=Record(GroupedExtension, step=STEP, direction=DIRECTION),
    ungrouped=Record(UngroupedExtension, step=STEP, direction=DIRECTION, noise_scale=NOISE_SCALE),
)
STAGE = Record(Stage, "share stretch is_covered", layer=LAYER, extension=EXTENSION, training=ROWS)

FIT = Record(
    Fit,
    "model n_rows n_dropped focus probes relative_error n_jobs",
    schema=SCHEMA,
    stack=Record(Stack, stages=Each(STAGE)),
    schedule=Record(Schedule, "chains warmup draws thin start_clusters open_ended"),
    training=Record(Training, rows=ROWS, index=IndexCodec()),
    search=Record(SearchRecord, "procedure path trials validation_sizes skipped_incomplete_rows"),
)
