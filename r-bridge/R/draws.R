# The sampler's draws and the pointwise log likelihood, for coda, posterior and loo.

draws_parts <- function(fit) invoke(python()$glue, "draws_parts", list(python_results(fit)))

as.mcmc.list.dp_fit <- function(x, ...) python()$parts$mcmc_list_from(draws_parts(x))

as_draws.dp_fit <- function(x, ...) {
  table <- python()$parts$table_from(draws_parts(x))
  chains <- max(table[[1]]) + 1
  shape <- c(nrow(table) / chains, chains, length(table) - 1)
  posterior::as_draws_array(array(unlist(table[-1]), shape, list(NULL, NULL, names(table)[-1])))
}

# Draws by chains by rows
pointwise <- function(fit) {
  aperm(invoke(python()$glue, "log_likelihoods", list(python_results(fit))), c(2, 1, 3))
}

# Scaled within each row, so that none underflows
relative_likelihoods <- function(logs) exp(sweep(logs, 3, apply(logs, 3, max)))

loo.dp_fit <- function(x, ...) {
  logs <- pointwise(x)
  loo::loo(logs, r_eff = loo::relative_eff(relative_likelihoods(logs)), ...)
}

waic.dp_fit <- function(x, ...) loo::waic(pointwise(x), ...)

# A mixture has no fixed count of parameters. With WAIC's effective one, AIC() gives WAIC.
logLik.dp_fit <- function(object, ...) {
  logs <- pointwise(object)
  total <- sum(apply(logs, 3, max) + log(colMeans(relative_likelihoods(logs), dims = 2)))
  df <- sum(apply(logs, 3, function(draws) stats::var(c(draws))))
  structure(total, df = df, nobs = dim(logs)[3], class = "logLik")
}
