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

training_names <- function(object) row.names(object$design$data)[used_rows(object)]

# Python's arguments for some rows, with their names. Without `newdata`, the training rows.
new_rows <- function(object, newdata, given = list()) {
  design <- object$design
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

predict.dp_regression <- function(object, newdata = NULL,
                                  interval = c("none", "confidence", "prediction"), level = 0.95,
                                  type = "response", layer = NULL, groups = NULL, offset = NULL,
                                  exposure = NULL, trials = NULL, ...) {
  chkDots(...)
  interval <- match.arg(interval)
  if (!identical(type, "response")) fail("a mixture has no single link, so type is \"response\"")
  if (!is.null(newdata)) newdata <- as_data(newdata, "newdata")
  given <- read_roles(newdata)
  rows <- new_rows(object, newdata, given)
  options <- c(rows$roles, list(layer = layer))
  table <- ask(object, "predict", rows$arguments, options)
  if (interval != "none") {
    if (length(table) > 1) fail("a multinomial response has no intervals here")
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

residuals.dp_regression <- function(object, ...) {
  errors <- simplified(ask(object, "resid"), training_names(object))
  if (is.null(object$design$trials)) errors else errors / new_rows(object, NULL)$trials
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
