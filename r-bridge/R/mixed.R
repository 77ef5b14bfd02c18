# Random effects, as tidy tables and in lme4's shapes.

variance_components <- function(object, level = 0.9) {
  check_regression(object)
  ask(object, "variance_components", list(level))
}

random_effects <- function(object, level = 0.9) {
  check_regression(object)
  ask(object, "random_effects", list(level))
}

by_group <- function(table, f) lapply(split(table, factor(table$group, unique(table$group))), f)

ranef.dp_regression <- function(object, ...) {
  by_group(random_effects(object), function(part) {
    terms <- unique(part$term)
    labels <- list(as.character(part$level[part$term == terms[1]]), r_terms(terms))
    as.data.frame(matrix(part$estimate, ncol = length(terms), byrow = TRUE, dimnames = labels))
  })
}

VarCorr.dp_regression <- function(x, sigma = 1, ...) {
  table <- variance_components(x)
  matrices <- by_group(table, function(part) {
    is_sd <- !startsWith(part$term, "cor(")
    terms <- part$term[is_sd]
    pairs <- outer(terms, terms, function(a, b) sprintf("cor(%s, %s)", a, b))
    upper <- matrix(part$estimate[match(pairs, part$term)], length(terms))
    upper[is.na(upper)] <- 0
    sds <- stats::setNames(part$estimate[is_sd], r_terms(terms))
    correlation <- upper + t(upper) + diag(length(terms))
    dimnames(correlation) <- list(names(sds), names(sds))
    structure(correlation * outer(sds, sds), stddev = sds, correlation = correlation)
  })
  structure(matrices, table = table, class = "mdplm_VarCorr")
}

print.mdplm_VarCorr <- function(x, ...) {
  print(attr(x, "table"), row.names = FALSE, ...)
  invisible(x)
}

as.data.frame.mdplm_VarCorr <- function(x, ...) {
  do.call(rbind, lapply(names(x), function(group) {
    covariance <- x[[group]]
    terms <- rownames(covariance)
    pairs <- which(upper.tri(covariance) & covariance != 0, arr.ind = TRUE)
    data.frame(
      grp = group, var1 = c(terms, terms[pairs[, 1]]), var2 = c(terms[NA], terms[pairs[, 2]]),
      vcov = c(diag(covariance), covariance[pairs]),
      sdcor = c(attr(covariance, "stddev"), attr(covariance, "correlation")[pairs]),
      row.names = NULL
    )
  }))
}
