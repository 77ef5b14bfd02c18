# Draws of the mean, and the effects that are averages of them.

check_regression <- function(object) {
  if (!inherits(object, "dp_regression")) fail("object must be a regression")
}

# As new_rows. With one trial a row, the mean of cbind(successes, failures) is a probability.
mean_rows <- function(object, newdata, given = list()) {
  check_regression(object)
  if (!is.null(object$design$trials)) given$trials <- 1
  new_rows(object, if (!is.null(newdata)) as_data(newdata, "newdata"), given)
}

# Python cannot vary a column that lies behind a term which R evaluates.
varied_name <- function(object, name) {
  uses <- function(variable) name %in% all.vars(variable)
  variables <- names(Filter(uses, object$design$variables[object$covariates]))
  is_factor <- length(variables) == 1 && variables %in% object$design$factors
  if (!is_factor && length(setdiff(variables, name))) {
    fail(
      "R evaluates ", setdiff(variables, name)[1], ", so '", name, "' cannot be varied here; ",
      "use contrast(), plot(fit, along = \"", name, "\") or the marginaleffects package"
    )
  }
  if (is_factor) variables else name
}

# Calls an effect within each value of `by`, which is a column's name or a vector.
by_subgroup <- function(object, method, arguments, options, by, data) {
  is_name <- is.character(by) && length(by) == 1
  if (is_name && is.null(data)) data <- training_data(object)
  if (is_name && !by %in% names(data)) fail("by names '", by, "'; give data that have that column")
  if (!is.null(by)) options$by <- sendable_column(if (is_name) as_data(data)[[by]] else by)
  table <- ask(object, method, arguments, options)
  if (is_name) names(table)[1] <- by
  table
}

mean_draws <- function(object, newdata = NULL, layer = NULL, groups = NULL, offset = NULL,
                       exposure = NULL, trials = NULL) {
  given <- read_roles(newdata)
  rows <- mean_rows(object, newdata, given)
  draws <- ask(object, "mean_draws", rows$arguments, c(rows$roles, list(layer = layer)))
  dimnames(draws) <- c(list(NULL, rows$names), if (length(dim(draws)) == 3) list(classes(object)))
  draws
}

marginal_effects <- function(object, newdata = NULL, level = 0.9, by = NULL, groups = NULL,
                             offset = NULL, exposure = NULL, trials = NULL) {
  given <- read_roles(newdata)
  rows <- mean_rows(object, newdata, given)
  by_subgroup(object, "marginal_effects", rows$arguments, c(rows$roles, level = level), by, newdata)
}

contrast <- function(object, a, b, by = NULL, scale = c("difference", "ratio"), level = 0.9,
                     groups = NULL, offset = NULL, exposure = NULL, trials = NULL) {
  given <- read_roles(a)
  first <- mean_rows(object, as_data(a, "a"), given)
  second <- mean_rows(object, as_data(b, "b"), given)
  if (length(first$names) == length(second$names) && !identical(first$roles, second$roles)) {
    fail("a role that differs between a and b must be a column in the fit")
  }
  options <- c(first$roles, list(scale = match.arg(scale), level = level))
  by_subgroup(object, "contrast", c(first$arguments, second$arguments), options, by, a)
}

partial_dependence <- function(object, name, newdata = NULL, level = 0.9) {
  rows <- mean_rows(object, newdata)
  arguments <- c(list(varied_name(object, name)), rows$arguments)
  ask(object, "partial_dependence", arguments, c(rows$roles, level = level))
}
