# Plots of a fit, in base graphics.

# Opens a plot. The user's `...` override the defaults.
start_plot <- function(defaults, ...) {
  do.call(graphics::plot, utils::modifyList(defaults, list(...)), quote = TRUE)
}

covariate_inputs <- function(fit) {
  names <- unlist(lapply(fit$design$variables[fit$covariates], all.vars))
  intersect(names, fit$design$inputs)
}

# Columns that are plain numbers, and that the formula does not make into factors
numeric_inputs <- function(fit) {
  table <- design_table(fit$design, fit$design$data, fit$covariates)
  factors <- intersect(names(Filter(is.factor, table)), fit$covariates)
  names <- setdiff(covariate_inputs(fit), unlist(lapply(fit$design$variables[factors], all.vars)))
  Filter(function(name) is.numeric(fit$design$data[[name]]), names)
}

observed <- function(fit) fitted(fit) + residuals(fit)

# A value that occurs, so that it suits counts and factors too
typical <- function(x) {
  if (is.matrix(x)) {
    return(t(colMeans(x, na.rm = TRUE)))
  }
  x <- sort(x)
  if (is.numeric(x)) x[ceiling(length(x) / 2)] else x[which.max(tabulate(match(x, x)))]
}

plot_fit <- function(fit, along, level, ...) {
  data <- fit$design$data[used_rows(fit), , drop = FALSE]
  if (is.null(along)) along <- numeric_inputs(fit)[1]
  if (!isTRUE(along %in% numeric_inputs(fit))) fail("along must name a numeric covariate")
  x <- data[[along]]
  grid <- sort(unique(x))
  if (any(grid %% 1 != 0)) grid <- seq(min(grid), max(grid), length.out = 200)
  grid <- grid[unique(round(seq(1, length(grid), length.out = 200)))]
  new <- data[rep(1, length(grid)), , drop = FALSE]
  for (name in names(new)) {
    value <- typical(data[[name]])
    new[[name]] <- if (is.matrix(value)) value[rep(1, nrow(new)), ] else rep(value, nrow(new))
  }
  new[[along]] <- grid
  roles <- lapply(Filter(is.list, fit$roles), function(role) typical(role$mdplm_column$values))
  # No group is typical, so the curve is the population's.
  if (!is.null(fit$roles$groups)) roles$groups <- NA
  grouping <- unlist(lapply(fit$design$variables[fit$design$groupings], all.vars))
  new[setdiff(grouping, covariate_inputs(fit))] <- NULL
  at <- function(...) do.call(predict, c(list(fit, new, level = level, ...), roles))
  mean <- at()
  labels <- list(xlab = along, ylab = label(fit$formula[[2]]))
  if (is.matrix(mean)) {
    start_plot(c(list(x = range(grid), y = 0:1, type = "n"), labels), ...)
    graphics::matlines(grid, mean, lty = 1, col = seq_len(ncol(mean)))
    graphics::legend("topright", colnames(mean), lty = 1, col = seq_len(ncol(mean)), bty = "n")
    return()
  }
  y <- observed(fit)
  is_binary <- ask(fit, "family") == "binomial" && is.null(fit$roles$trials)
  bands <- lapply(c(if (!is_binary) "prediction", "confidence"), function(x) at(interval = x))
  start_plot(c(list(x = x, y = y, ylim = range(y, bands), col = "grey40", pch = 20), labels), ...)
  shade <- grDevices::adjustcolor("steelblue", 0.25)
  for (band in bands) {
    graphics::polygon(c(grid, rev(grid)), c(band[, 2], rev(band[, 3])), col = shade, border = NA)
  }
  graphics::lines(grid, mean, col = "steelblue4", lwd = 2)
}

plot_observed <- function(fit, ...) {
  points <- list(x = c(fitted(fit)), y = c(observed(fit)))
  start_plot(c(points, xlab = "fitted", ylab = "observed"), ...)
  graphics::abline(0, 1, lty = 3)
}

plot_clusters <- function(fit, along, ...) {
  data <- fit$design$data[used_rows(fit), , drop = FALSE]
  if (!all(along %in% names(data))) fail("along must name columns of the model")
  columns <- as.list(data[union(along, numeric_inputs(fit))])
  y <- if (inherits(fit, "dp_regression")) observed(fit)
  if (is.vector(y) && length(along) < 2) {
    columns <- c(utils::head(columns, 1), stats::setNames(list(y), label(fit$formula[[2]])))
  }
  if (!length(columns)) fail("there is no numeric column to plot")
  if (length(columns) == 1) columns <- c(list(row = seq_len(nrow(data))), columns)
  colours <- rep_len(grDevices::palette.colors(8)[-1], nrow(data))[partition(fit) + 1]
  points <- list(x = columns[[1]], y = columns[[2]], col = colours, pch = 20)
  start_plot(c(points, xlab = names(columns)[1], ylab = names(columns)[2]), ...)
}

plot_trace <- function(fit, ...) {
  traces <- ask(fit, "traces")[c("log_likelihood", "n_clusters", "alpha")]
  before <- graphics::par(mfrow = c(length(traces), 1), mar = c(4, 4, 1, 1))
  on.exit(graphics::par(before))
  for (name in names(traces)) {
    draws <- t(traces[[name]])
    frame <- list(x = c(1, nrow(draws)), y = range(draws), type = "n", xlab = "draw", ylab = name)
    start_plot(frame, ...)
    graphics::matlines(draws, lty = 1)
  }
}

plot.dp_fit <- function(x, which = NULL, along = NULL, level = 0.9, ...) {
  choices <- c("clusters", "trace")
  if (inherits(x, "dp_regression")) {
    choices <- c(if (length(numeric_inputs(x))) "fit", "observed", choices)
  }
  switch(match.arg(which, choices),
    fit = plot_fit(x, along, level, ...),
    observed = plot_observed(x, ...),
    clusters = plot_clusters(x, along, ...),
    trace = plot_trace(x, ...)
  )
  invisible(x)
}
