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

summary.dp_fit <- function(object, level = 0.9, ...) as_summary(ask(object, "summary", list(level)))

print.mdplm_summary <- function(x, ...) {
  cat(x$text, "\n", sep = "")
  invisible(x)
}

nobs.dp_fit <- function(object, ...) ask(object, "nobs")

r_terms <- function(terms) gsub("(^|: |cor\\()Intercept($|,)", "\\1(Intercept)\\2", terms)

classes <- function(object) as.character(unlist(ask(object, "classes")))

coef.dp_regression <- function(object, ...) {
  table <- ask(object, "params")
  result <- as.matrix(table[-1])
  colnames(result) <- r_terms(colnames(result))
  rownames(result) <- table[[1]]
  result
}

coef.dpmixture <- function(object, ...) {
  table <- main_components(object, 0.9)
  labels <- list(unique(table$cluster), table$term[table$cluster == 0])
  matrix(table$estimate, length(labels[[1]]), byrow = TRUE, dimnames = labels)
}

components <- function(object, level = 0.9) ask(object, "components", list(level))

partition <- function(object, loss = NULL) {
  simplified(ask(object, "partition", list(loss)), training_names(object))
}

# The rows that coef() has: coefficients, or a density's locations
main_components <- function(object, level) {
  table <- components(object, level)
  table[table$quantity == if (inherits(object, "dpmixture")) "location" else "coefficient", ]
}

coefficient_names <- function(table) paste0(table$cluster, ": ", r_terms(table$term))

confint.dp_fit <- function(object, parm, level = 0.95, ...) {
  table <- main_components(object, level)
  ends <- paste(format(50 + c(-50, 50) * level, trim = TRUE, digits = 3), "%")
  names <- coefficient_names(table)
  result <- matrix(c(table$lower, table$upper), ncol = 2, dimnames = list(names, ends))
  if (missing(parm)) {
    return(result)
  }
  if (is.character(parm)) {
    for (name in setdiff(parm, c(names, r_terms(table$term)))) fail("there is no '", name, "'")
    parm <- names %in% parm | r_terms(table$term) %in% parm
  }
  result[parm, , drop = FALSE]
}

membership <- function(object, newdata = NULL) {
  rows <- observed_rows(object, newdata, is_optional = TRUE)
  table <- ask(object, "membership", rows$arguments, rows$roles)
  matrix(unlist(table), nrow(table), length(table), dimnames = list(rows$names, names(table)))
}

membership_effects <- function(object, level = 0.9) ask(object, "membership_effects", list(level))
