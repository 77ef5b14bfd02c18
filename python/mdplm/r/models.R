# R's end of models.py.

# The value of `expression`, or its error, with the warnings and messages on the way.
attempt <- function(expression) {
  notes <- character()
  keep <- function(condition) {
    notes <<- c(notes, trimws(conditionMessage(condition)))
    tryInvokeRestart(if (inherits(condition, "warning")) "muffleWarning" else "muffleMessage")
  }
  outcome <- tryCatch(
    list(withCallingHandlers(expression, warning = keep, message = keep), character()),
    error = function(error) list(NULL, conditionMessage(error))
  )
  c(outcome, list(unique(notes)))
}

fit_model <- function(name, formula, parts, family, options) {
  data <- table_from(parts)
  if (family == "negative_binomial") {
    fitter <- if (name == "glm") quote(MASS::glm.nb) else quote(lme4::glmer.nb)
  } else {
    fitter <- call("::", if (name == "glm") quote(stats) else quote(lme4), as.name(name))
    if (name != "lmer") {
      options$family <- switch(family,
        gamma = quote(stats::Gamma("log")),
        as.call(list(call("::", quote(stats), as.name(family))))
      )
    }
  }
  attempt({
    # Some fitters evaluate their call again in the formula's environment.
    scope <- list2env(list(data = data), parent = globalenv())
    formula <- stats::as.formula(formula, scope)
    eval(as.call(c(fitter, formula, data = quote(data), options)), scope)
  })
}

describe_model <- function(model, family) {
  is_mixed <- inherits(model, "merMod")
  is_reml <- is_mixed && lme4::isREML(model)
  if (is_mixed) {
    outcome <- model@optinfo$conv
    # A later check of the Hessian overwrites the gradient's code, but not its message.
    said <- unlist(c(outcome$lme4$messages, model@optinfo$warnings))
    converged <- outcome$opt == 0 && all(outcome$lme4$code >= 0) &&
      !any(grepl("fail|unable to evaluate", said))
  } else {
    converged <- model$converged && is.null(model$th.warn)
  }
  precision <- if (family == "negative_binomial") {
    if (is_mixed) lme4::getME(model, "glmer.nb.theta") else model$theta
  } else {
    1 / if (is_mixed) stats::sigma(model)^2 else summary(model)$dispersion
  }
  tables <- function(items) lapply(items, function(x) table_parts(x[, , drop = FALSE]))
  list(
    coefficients = table_parts(data.frame(
      estimate = if (is_mixed) lme4::fixef(model) else stats::coef(model),
      error = sqrt(diag(as.matrix(stats::vcov(model))))
    )),
    aic = stats::AIC(if (is_reml) lme4::refitML(model) else model),
    reml_criterion = if (is_reml) lme4::REMLcrit(model) else NaN,
    converged = converged,
    precision = precision,
    random_effects = tables(if (is_mixed) lme4::ranef(model, condVar = FALSE)),
    covariances = tables(if (is_mixed) lme4::VarCorr(model))
  )
}

# The mean of b b' over a term's levels, given the data
effect_moments <- function(model) {
  lapply(lme4::ranef(model, condVar = TRUE), function(effects) {
    spread <- rowMeans(attr(effects, "postVar"), dims = 2)
    as.vector(crossprod(as.matrix(effects)) / nrow(effects) + spread)
  })
}

read_model <- function(model, family) attempt(describe_model(model, family))

predict_model <- function(model, parts) {
  attempt(stats::predict(
    model, table_from(parts),
    type = "response", allow.new.levels = TRUE, na.action = stats::na.pass
  ))
}

model_summary <- function(model) attempt(utils::capture.output(print(summary(model))))

# `side` is 1 where the response is at least y, and -1 where it is at most y.
fit_survreg <- function(y, side, shift, x, family) {
  response <- survival::Surv(ifelse(side < 0, NA, y), ifelse(side > 0, NA, y), type = "interval2")
  x <- matrix(x, length(y))
  offset <- stats::offset
  attempt({
    model <- survival::survreg(response ~ 0 + x + offset(shift), dist = family)
    list(unname(stats::coef(model)), model$scale, stats::AIC(model))
  })
}
