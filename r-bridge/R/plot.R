# Plots in base graphics. Python computes each one as a chart, which matplotlib draws too.

PLOTS <- list(
  dp_regression = c(
    "fit", "observed", "effect", "residuals", "predictive_check", "calibration", "density"
  ),
  dp_fit = c("clusters", "trace", "n_clusters"),
  mdplm = c("path", "noise_rates")
)

colour_of <- function(mark) {
  palette <- grDevices::palette.colors(10, "Tableau 10")
  colour <- if (is.numeric(mark$colour)) palette[mark$colour %% 10 + 1] else mark$colour
  grDevices::adjustcolor(sub("^grey$", "grey50", colour), mark$opacity)
}

symbol_of <- function(mark) c(points = 19, rings = 1, band = 15, bars = 15)[mark$kind]

dashes_of <- function(mark) switch(mark$kind, line = 1, dotted = 3, 0)

draw_mark <- function(mark) {
  x <- c(mark$x)
  y <- c(mark$y)
  colour <- colour_of(mark)
  switch(mark$kind,
    points = ,
    rings = graphics::points(x, y, pch = symbol_of(mark), cex = mark$size / 2, col = colour),
    line = ,
    dotted = graphics::lines(x, y, lty = dashes_of(mark), lwd = 2 * mark$size, col = colour),
    ranges = graphics::segments(x, y, x, c(mark$upper), col = colour),
    bars = graphics::rect(x - 0.4, 0, x + 0.4, y, col = colour, border = NA),
    band = for (i in split(which(!is.na(y)), cumsum(is.na(y))[!is.na(y)])) {
      graphics::polygon(c(x[i], rev(x[i])), c(y[i], rev(mark$upper[i])), col = colour, border = NA)
    }
  )
}

# In the corner that hides the least
draw_legend <- function(chart) {
  marks <- Filter(function(mark) !is.null(mark$label), chart$marks)
  if (!length(marks)) {
    return()
  }
  x <- unlist(lapply(chart$marks, `[[`, "x"))
  y <- unlist(lapply(chart$marks, `[[`, "y"))
  legend <- function(corner, plot) {
    graphics::legend(
      corner,
      legend = vapply(marks, `[[`, "", "label"), col = vapply(marks, colour_of, ""),
      pch = vapply(marks, symbol_of, 0), lty = vapply(marks, dashes_of, 0),
      title = chart$legend_title, bty = "n", cex = 0.8, plot = plot
    )$rect
  }
  hidden <- vapply(c("topleft", "topright", "bottomright", "bottomleft"), function(corner) {
    box <- legend(corner, FALSE)
    sum(x >= box$left & x <= box$left + box$w & y <= box$top & y >= box$top - box$h, na.rm = TRUE)
  }, 0)
  legend(names(which.min(hidden)), TRUE)
}

# The user's `...` override the frame's defaults.
draw_chart <- function(chart, ...) {
  extent <- function(parts, ticks, bar) {
    of_mark <- function(mark) c(unlist(mark[parts]), if (mark$kind == "bars") bar(mark))
    margins <- if (length(ticks$places)) range(ticks$places) + c(-0.3, 0.3)
    range(unlist(lapply(chart$marks, of_mark)), margins, finite = TRUE)
  }
  frame <- list(
    x = extent("x", chart$xticks, function(mark) range(mark$x) + c(-0.5, 0.5)),
    y = extent(c("y", "upper"), chart$yticks, function(mark) 0),
    type = "n", xlab = chart$xlabel, ylab = chart$ylabel,
    xaxt = if (length(chart$xticks$places)) "n" else "s",
    yaxt = if (length(chart$yticks$places)) "n" else "s"
  )
  do.call(graphics::plot, utils::modifyList(frame, list(...)), quote = TRUE)
  for (side in 1:2) {
    ticks <- chart[[c("xticks", "yticks")[side]]]
    if (length(ticks$places)) graphics::axis(side, ticks$places, ticks$labels)
  }
  for (mark in chart$marks) draw_mark(mark)
  draw_legend(chart)
}

draw_charts <- function(charts, ...) {
  if (length(charts) > 1) {
    before <- graphics::par(mfrow = c(length(charts), 1), mar = c(4, 4, 0.5, 1))
    on.exit(graphics::par(before))
  }
  for (chart in charts) draw_chart(chart, ...)
}

charts_of <- function(owner, method, arguments = list(), options = list()) {
  invoke(python()$glue, "charts", c(list(owner, method), arguments), options)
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

# A value that occurs, so that it suits counts and factors too
typical <- function(x) {
  if (is.matrix(x)) {
    return(t(colMeans(x, na.rm = TRUE)))
  }
  x <- sort(x)
  if (is.numeric(x)) x[ceiling(length(x) / 2)] else x[which.max(tabulate(match(x, x)))]
}

# R makes the rows along the curve, since only R can evaluate a term such as ns(x, 4) on them.
curve_charts <- function(fit, along, level) {
  data <- training_data(fit)
  if (is.null(along)) along <- numeric_inputs(fit)[1]
  if (!isTRUE(along %in% numeric_inputs(fit))) fail("along must name a numeric covariate")
  grid <- sort(unique(data[[along]]))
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
  rows <- mean_rows(fit, new, roles)
  places <- lapply(list(grid, data[[along]]), function(x) sendable_column(as.double(x)))
  arguments <- c(list(python_results(fit)), rows$arguments, along, places, level)
  invoke(python()$glue, "curve_charts", arguments, rows$roles)
}

# Python knows R's rows by their positions from zero.
with_row_name <- function(mark, names) {
  if (length(mark$label)) mark$label <- paste("row", names[strtoi(sub("row ", "", mark$label)) + 1])
  mark
}

plot.dp_fit <- function(x, which = NULL, along = NULL, level = 0.9, newdata = NULL, ...) {
  choices <- unlist(PLOTS[names(PLOTS) %in% class(x)], use.names = FALSE)
  if (!length(numeric_inputs(x))) choices <- setdiff(choices, "fit")
  which <- match.arg(which, choices)
  rows <- if (which %in% c("effect", "density")) {
    mean_rows(x, newdata)
  } else if (which %in% PLOTS$dp_regression[-1]) {
    observed_rows(x, newdata)
  } else if (!is.null(newdata)) {
    fail("the plot '", which, "' takes no newdata")
  }
  arguments <- switch(which,
    effect = c(list(if (!is.null(along)) varied_name(x, along)), rows$arguments),
    clusters = as.list(along),
    rows$arguments
  )
  options <- c(rows$roles, if (which == "effect") list(level = level))
  charts <- if (which == "fit") {
    curve_charts(x, along, level)
  } else {
    charts_of(python_results(x), paste0("plot_", which), arguments, options)
  }
  if (which == "density") {
    names <- if (length(arguments)) rows$names else row.names(x$design$data)
    charts[[1]]$marks <- lapply(charts[[1]]$marks, with_row_name, names)
  }
  draw_charts(charts, ...)
  invisible(x)
}
