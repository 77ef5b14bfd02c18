# Reading a fit.

print.dp_fit <- function(x, ...) {
  cat("Call:", deparse(x$call, nlines = 5), "", sep = "\n")
  cat(gsub("^<|>$", "", ask(x, "__repr__")), "\n", sep = "")
  invisible(x)
}

as_summary <- function(summary) {
  formats <- c(text = "as_text", html = "as_html", latex = "as_latex")
  structure(lapply(formats, invoke, owner = summary), class = "mdplm_summary")
}

summary.dp_fit <- function(object, ...) as_summary(ask(object, "summary"))

print.mdplm_summary <- function(x, ...) {
  cat(x$text, "\n", sep = "")
  invisible(x)
}

nobs.dp_fit <- function(object, ...) ask(object, "nobs")

coef.dp_regression <- function(object, ...) {
  table <- ask(object, "params")
  result <- as.matrix(table[-1])
  colnames(result) <- sub("(^|: )Intercept$", "\\1(Intercept)", colnames(result))
  rownames(result) <- table[[1]]
  result
}

coef.dpmixture <- function(object, ...) {
  table <- components(object)
  table <- table[table$quantity == "location", ]
  labels <- list(unique(table$cluster), table$term[table$cluster == 0])
  matrix(table$estimate, length(labels[[1]]), byrow = TRUE, dimnames = labels)
}

components <- function(object, level = 0.9) ask(object, "components", list(level))

partition <- function(object, loss = "vi") {
  simplified(ask(object, "partition", list(loss)), training_names(object))
}

marginal_effects <- function(object, newdata = NULL, level = 0.9) {
  if (!inherits(object, "dp_regression")) fail("object must be a regression")
  # With one trial a row, the effects of cbind(successes, failures) are on the probability.
  given <- if (!is.null(object$design$trials)) list(trials = 1)
  rows <- new_rows(object, if (!is.null(newdata)) as_data(newdata, "newdata"), as.list(given))
  ask(object, "marginal_effects", rows$arguments, c(rows$roles, level = level))
}

as.mcmc.list.dp_fit <- function(x, ...) {
  python()$parts$mcmc_list_from(invoke(python()$glue, "draws_parts", list(python_results(x))))
}
