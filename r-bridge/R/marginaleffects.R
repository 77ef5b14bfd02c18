# What the marginaleffects package asks of a Bayesian model, itself and through insight.

get_predict.dp_regression <- function(model, newdata = NULL, type = "response", ...) {
  if (!identical(type, "response")) fail("a mixture has no single link, so type is \"response\"")
  draws <- mean_draws(model, if (!is.null(newdata)) as.data.frame(newdata))
  groups <- if (length(dim(draws)) == 3) dimnames(draws)[[3]] else "main_marginaleffect"
  rows <- if (is.null(newdata[["rowid"]])) seq_len(ncol(draws)) else newdata[["rowid"]]
  draws <- t(matrix(draws, nrow(draws)))
  result <- data.frame(
    rowid = rows, group = rep(groups, each = length(rows)),
    estimate = apply(draws, 1, stats::median)
  )
  structure(result, posterior_draws = draws)
}

get_coef.dp_regression <- function(model, ...) {
  table <- main_components(model, 0.9)
  stats::setNames(table$estimate, coefficient_names(table))
}

# The draws carry the uncertainty.
get_vcov.dp_regression <- function(model, ...) NULL

get_data.dp_regression <- function(x, ...) training_data(x)

find_formula.dp_regression <- function(x, ...) {
  formula <- stats::formula(x)
  terms <- stats::terms(formula)
  parts <- lapply(labels(terms), str2lang)
  is_random <- vapply(parts, is_bar, NA)
  add <- function(a, b) call("+", a, b)
  formula[[3]] <- Reduce(add, parts[!is_random], attr(terms, "intercept"))
  random <- lapply(parts[is_random], function(bar) stats::as.formula(call("~", bar)))
  if (length(random) == 1) random <- random[[1]]
  parts <- c(list(conditional = formula), if (length(random)) list(random = random))
  structure(parts, class = c("insight_formula", "list"))
}
