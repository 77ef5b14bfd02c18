# Predictions, fitted values and residuals.

# One column as a vector named by row, and several as a matrix.
simplified <- function(table, rows) {
  if (length(table) == 1) {
    return(stats::setNames(table[[1]], rows))
  }
  matrix(as.double(unlist(table)), nrow(table), length(table), dimnames = list(rows, names(table)))
}

# The positions of the rows that the fit used.
used_rows <- function(object) {
  c(invoke(python()$glue, "used_rows", list(python_results(object)))) + 1
}

training_data <- function(object) object$design$data[used_rows(object), , drop = FALSE]

training_names <- function(object) row.names(training_data(object))

# Python's arguments for some rows, with their names. Without `newdata`, the training rows.
new_rows <- function(object, newdata, given = list()) {
  design <- object$design
  # Predictions are of the uncensored response.
  object$roles$censored <- given$censored <- NULL
  if (is.null(newdata) && is.null(design$trials)) {
    if (length(given)) fail("groups, offset, exposure and trials go with newdata")
    return(list(arguments = list(), roles = list(), names = training_names(object)))
  }
  roles <- Filter(is.character, object$roles)
  if (is.null(newdata)) {
    used <- used_rows(object)
    newdata <- design$data[used, , drop = FALSE]
    for (role in setdiff(names(object$roles), names(roles))) {
      given[[role]] <- python()$parts$column_from(object$roles[[role]]$mdplm_column)[used]
    }
  }
  roles[names(given)] <- NULL
  if (!is.null(design$trials) && is.null(given$trials)) {
    # Like glm, cbind(successes, failures) needs no counts to predict a probability.
    counts <- if (can_evaluate(design$trials, design, newdata)) {
      design_table(design, newdata, design$trials)[[1]]
    }
    given$trials <- if (is.null(counts)) 1 else ifelse(is.na(counts) | counts == 0, 1, counts)
    roles$trials <- NULL
  }
  given <- lapply(given, function(x) if (is.language(x)) evaluate(x, newdata, design$env) else x)
  given <- lapply(given, function(x) if (length(x) == 1) rep(x, nrow(newdata)) else x)
  # Without its groups, a row gets the population's prediction.
  groupings <- Filter(function(x) can_evaluate(x, design, newdata), c(design$groupings, roles$groups))
  roles$groups <- NULL
  list(
    arguments = list(design_table(design, newdata, unique(c(object$covariates, unlist(roles), groupings)))),
    roles = lapply(given, sendable_column), names = row.names(newdata),
    trials = if (!is.null(design$trials)) given$trials
  )
}

# As new_rows, with the response and its censoring
observed_rows <- function(object, newdata, given = list(), is_optional = FALSE) {
  if (is.null(newdata)) {
    return(list(arguments = list(), roles = list(), names = training_names(object)))
  }
  newdata <- as_data(newdata, "newdata")
  rows <- new_rows(object, newdata, given)
  design <- object$design
  inputs <- if (length(object$formula) == 3) all.vars(object$formula[[2]])
  is_read <- vapply(design$variables, function(x) any(all.vars(x) %in% inputs), NA)
  censored <- if (is.null(given$censored)) Filter(is.character, object$roles)$censored
  needed <- union(names(design$variables)[is_read], censored)
  if (!is_optional || all(vapply(needed, can_evaluate, NA, design, newdata))) {
    rows$arguments[[1]][needed] <- design_table(design, newdata, needed)[needed]
  }
  if (is.language(given$censored)) given$censored <- evaluate(given$censored, newdata, design$env)
  if (!is.null(given$censored)) rows$roles$censored <- sendable_column(given$censored)
  rows
}

# A column for each value of `at`
distribution_at <- function(object, rows, options, type, at) {
  if (!length(at)) fail("type = \"", type, "\" needs at")
  distribution <- ask(object, "predict_distribution", rows$arguments, options)
  method <- c(quantile = "quantile", cdf = "cdf", survival = "sf")[[type]]
  columns <- lapply(as.vector(at), function(value) {
    # The response of cbind(successes, failures) is a share here, and a count in Python.
    is_share <- !is.null(rows$trials)
    if (is_share && type != "quantile") value <- as.array(value * rows$trials + 1e-9)
    result <- invoke(distribution, method, list(value))[[1]]
    if (is_share && type == "quantile") result / rows$trials else result
  })
  if (length(at) == 1) {
    return(stats::setNames(columns[[1]], rows$names))
  }
  matrix(unlist(columns), ncol = length(at), dimnames = list(rows$names, as.character(at)))
}

predict.dp_regression <- function(object, newdata = NULL,
                                  interval = c("none", "confidence", "prediction"), level = 0.95,
                                  type = "response", layer = NULL, groups = NULL, offset = NULL,
                                  exposure = NULL, trials = NULL, censored = NULL, at = NULL, ...) {
  chkDots(...)
  interval <- match.arg(interval)
  if (identical(type, "link")) fail("a mixture has no single link; use type = \"response\"")
  type <- match.arg(type, c("response", "quantile", "cdf", "survival", "log_density"))
  if (type != "response" && interval != "none") fail("interval goes with type = \"response\"")
  if (!is.null(newdata)) newdata <- as_data(newdata, "newdata")
  given <- read_roles(newdata)
  if (type == "log_density") {
    rows <- observed_rows(object, newdata, given)
    arguments <- c(list(python_results(object), layer), rows$arguments)
    logs <- invoke(python()$glue, "log_densities", arguments, rows$roles)
    return(stats::setNames(c(logs), rows$names))
  }
  rows <- new_rows(object, newdata, given)
  options <- c(rows$roles, list(layer = layer))
  if (type != "response") {
    return(distribution_at(object, rows, options, type, at))
  }
  table <- ask(object, "predict", rows$arguments, options)
  if (interval != "none") {
    if (length(table) > 1) fail("classes have no intervals here; see mean_draws()")
    ends <- if (interval == "confidence") {
      ask(object, "credible_band", rows$arguments, c(options, level = level))
    } else {
      invoke(ask(object, "predict_distribution", rows$arguments, options), "interval", list(level))
    }
    table <- stats::setNames(c(table, ends), c("fit", "lwr", "upr"))
  }
  result <- simplified(list2DF(table), rows$names)
  if (is.null(rows$trials)) result else result / rows$trials
}

fitted.dp_regression <- function(object, ...) predict(object)

residuals.dp_regression <- function(object, type = c("response", "quantile"), ...) {
  if (match.arg(type) == "quantile") {
    return(simplified(ask(object, "quantile_residuals"), training_names(object)))
  }
  errors <- simplified(ask(object, "resid"), training_names(object))
  if (is.null(object$design$trials)) errors else errors / new_rows(object, NULL)$trials
}

simulate.dp_regression <- function(object, nsim = 1, seed = NULL, newdata = NULL, ...) {
  chkDots(...)
  seed <- as.integer(seed_or_draw(seed))
  rows <- new_rows(object, if (!is.null(newdata)) as_data(newdata, "newdata"))
  distribution <- ask(object, "predict_distribution", rows$arguments, rows$roles)
  labels <- ask(object, "classes")
  result <- invoke(python()$glue, "samples", list(distribution, nsim, seed))
  is_ordered <- ask(object, "family") == "ordinal"
  # Each is in the form of the response, as from glm.
  result[] <- lapply(result, function(y) {
    if (!is.null(rows$trials)) {
      cbind(y, rows$trials - y, deparse.level = 0)
    } else if (is.character(labels) || is_ordered) {
      factor(y, seq_along(labels) - 1, labels, ordered = is_ordered)
    } else if (length(labels)) {
      labels[y + 1]
    } else {
      y
    }
  })
  structure(result, names = paste0("sim_", seq_len(nsim)), row.names = rows$names, seed = seed)
}

simulate.dpmixture <- function(object, nsim = 1, seed = NULL, ...) {
  chkDots(...)
  ask(object, "sample", list(nsim), list(seed = as.integer(seed_or_draw(seed))))
}

predict.dpmixture <- function(object, newdata = NULL,
                              type = c("cluster", "membership", "log_density"), ...) {
  chkDots(...)
  type <- match.arg(type)
  rows <- new_rows(object, if (!is.null(newdata)) as_data(newdata, "newdata"))
  method <- c(cluster = "predict", membership = "membership", log_density = "logpdf")[[type]]
  result <- simplified(ask(object, method, rows$arguments), rows$names)
  if (type == "membership" && !is.matrix(result)) cbind("0" = result) else result
}

fitted.dpmixture <- function(object, ...) partition(object)
