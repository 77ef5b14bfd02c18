# broom's generics.

as_tidy <- function(table) {
  names(table)[match(c("lower", "upper"), names(table))] <- c("conf.low", "conf.high")
  table$term <- r_terms(table$term)
  row.names(table) <- NULL
  table
}

tidy.dp_fit <- function(x, effects = c("fixed", "components", "ran_pars", "ran_vals"),
                        conf.level = 0.95, ...) {
  as_tidy(switch(match.arg(effects),
    fixed = main_components(x, conf.level)[c("cluster", "term", "estimate", "lower", "upper")],
    components = components(x, conf.level),
    ran_pars = variance_components(x, conf.level),
    ran_vals = random_effects(x, conf.level)
  ))
}

glance.dp_fit <- function(x, ...) {
  counts <- proportions(table(ask(x, "n_clusters")))
  diagnostics <- ask(x, "diagnostics")
  likelihood <- logLik(x)
  data.frame(
    n.clusters = as.integer(names(which.max(counts))), probability = max(counts),
    layer = if (inherits(x, "mdplm")) ask(x, "layer") else 0L,
    logLik = c(likelihood), df = attr(likelihood, "df"), WAIC = stats::AIC(likelihood),
    max.rhat = max(diagnostics$r_hat), min.ess = min(diagnostics$ess), nobs = nobs(x)
  )
}

augment.dp_fit <- function(x, data = NULL, newdata = NULL, interval = "none", conf.level = 0.95,
                           ...) {
  result <- if (!is.null(newdata)) as_data(newdata, "newdata") else training_data(x)
  if (is.null(newdata) && !is.null(data)) {
    if (NROW(data) != nrow(x$design$data)) fail("data must be the table of the fit; see newdata")
    result <- as_data(data)[used_rows(x), , drop = FALSE]
  }
  # A matrix gives a column for each class.
  add <- function(name, values) {
    names <- if (is.matrix(values)) paste(name, colnames(values), sep = ".") else name
    result[names] <<- as.data.frame(unname(values))
  }
  if (inherits(x, "dp_regression")) {
    fitted <- predict(x, newdata, interval = interval, level = conf.level)
    if (interval == "none") {
      add(".fitted", fitted)
    } else {
      result[c(".fitted", ".lower", ".upper")] <- as.data.frame(fitted)
    }
    if (is.null(newdata)) add(".resid", residuals(x))
  }
  shares <- membership(x, newdata)
  add(".cluster", if (is.null(newdata)) partition(x) else max.col(shares, "first") - 1L)
  add(".probability", shares[cbind(seq_len(nrow(shares)), result$.cluster + 1)])
  result
}
