# Comparing models on the same folds.

# A model is a name, a Python estimator, or a list of one of those, a formula and options.
candidate <- function(model, design) {
  if (!is.list(model)) {
    return(model)
  }
  is_formula <- vapply(model, inherits, NA, "formula")
  formula <- if (any(is_formula)) formula_text(design, model[is_formula][[1]])
  options <- python_options(design, model[!is_formula][-1])
  comparison <- reticulate::import("mdplm.comparison", convert = FALSE)
  invoke(comparison, "Candidate", list(model[[1]], formula), options)
}

candidates <- function(models, design) {
  models <- as.list(models)
  labels <- names_or_blanks(models)
  if (any(nzchar(labels)) && !all(nzchar(labels))) fail("label all of the models, or none")
  lapply(models, candidate, design)
}

# Copies everything into R, so that a comparison needs no Python once it is made.
as_comparison <- function(comparison, call, rows) {
  result <- lapply(c(table = "table", scores = "scores", predictions = "predictions"), function(x) {
    invoke(comparison, x)
  })
  result$scores$fold <- result$scores$fold + 1L
  result$predictions$fold <- result$predictions$fold + 1L
  result$predictions$row <- rows[as.integer(result$predictions$row) + 1L]
  result$differences <- invoke(comparison, "differences")
  if (length(invoke(comparison, "classes"))) result$confusion <- invoke(comparison, "confusion")
  result$summary <- as_summary(invoke(comparison, "summary"))
  metrics <- setdiff(names(result$scores), c("model", "fold", "status", "message"))
  charts <- sapply(metrics, function(x) charts_of(comparison, "plot", list(x)), simplify = FALSE)
  structure(c(list(call = call), result), charts = charts, class = "mdplm_comparison")
}

compare_models <- function(formula, data, models = NULL, family = NULL, ..., test = NULL,
                           groups = NULL, offset = NULL, exposure = NULL, trials = NULL,
                           censored = NULL, seed = NULL) {
  refuse_glm_arguments(...names())
  data <- as_data(data)
  roles <- read_roles(data)
  spec <- specify(formula, data, roles, list(family = family, ...), parent.frame())
  if (!is.null(models)) models <- candidates(models, spec$design)
  spec$options$kinds <- declared_kinds(spec$design, spec$options[["kinds"]])
  design <- finished(spec$design)
  rows <- row.names(data)
  if (!is.null(test)) {
    test <- as_data(test, "test")
    rows <- row.names(test)
    spec$options$test <- design_table(design, test)
  }
  call <- match.call()
  wrap <- function(comparison) as_comparison(comparison, call, rows)
  wrap(invoke(
    python()$mdplm, "compare", list(spec$text, design_table(design, design$data), models),
    c(spec$options, spec$roles, list(seed = seed_or_draw(seed))),
    salvage = wrap
  ))
}

print.mdplm_comparison <- function(x, ...) {
  print(x$table, row.names = FALSE, ...)
  invisible(x)
}

summary.mdplm_comparison <- function(object, ...) object$summary

plot.mdplm_comparison <- function(x, metric = NULL, ...) {
  metric <- match.arg(metric, names(attr(x, "charts")))
  if (!any(is.finite(x$scores[[metric]]))) fail("no model has a ", metric)
  draw_charts(attr(x, "charts")[[metric]], ...)
  invisible(x)
}
