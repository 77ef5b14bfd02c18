"""R's formulas, as the R package hands them to Python, beside model.matrix and model.response."""

import numpy as np
import pytest

import mdplm
from designs import TABLE, assert_same_span, design, random_formulas

ATOMS = [
    *("x", "z", "t", "g", "h", "flag", "factor(k)", "log(x)", "I(x > 2)", "(z > 0)", "I(z^2)"),
    *("poly(x, 2)", "scale(z)", "ifelse(x > 2, gappy, 0)", "cut(z, 2)", "splines::ns(x, 2)"),
]
LEFT = ["y", "y - z", "y + z", "y^2", "log(y) - log(x)", "y / x", "-y", "(y)", "100 * y", "y %% 2"]
DATA = TABLE.assign(gappy=TABLE.z.where(TABLE.x > 1.5).mask(TABLE.index < 4) ** 3)
BOTH = """function(formula, data) {
  formula <- as.formula(formula)
  frame <- model.frame(formula, data, na.action = na.pass)
  theirs <- model.matrix(formula, frame)
  spec <- tryCatch(mdplm:::specify(formula, data, list(), list(), globalenv()), error = identity)
  if (inherits(spec, "error")) return(list(conditionMessage(spec)))
  table <- mdplm:::design_table(mdplm:::finished(spec$design), data)
  list(spec$text, table, unname(theirs), as.double(model.response(frame)))
}"""


def test_generated_formulas_are_read_as_r_reads_them(r_with_package):
    both, data, refused = r_with_package(BOTH), mdplm.r.to_r(DATA), 0
    for k, right in enumerate(random_formulas(ATOMS, 100)):
        formula = f"{LEFT[k % len(LEFT)]} ~ {right}"
        (text,), *rest = both(formula, data)
        if not rest:
            assert "R's contrasts would leave" in text, formula
            refused += 1
            continue
        table, theirs, response = map(mdplm.r.from_r, rest)
        model = mdplm.DPLM.from_formula(text, table)
        assert model._training.rows.response.y == pytest.approx(response.to_numpy()), formula
        ours, complete = design(model), ~np.isnan(theirs).any(axis=1)
        np.testing.assert_array_equal(~np.isnan(ours).any(axis=1), complete, formula)
        assert_same_span(ours[complete], theirs[complete], formula)
    assert refused < 10
