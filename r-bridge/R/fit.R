# The functions that fit a model.

# Samples a Python model, and wraps its results with the `fields` that R's methods need.
sample_model <- function(model, options, seed, fields, class) {
  wrap <- function(results) {
    cache <- list2env(list(results = results), parent = emptyenv())
    saved <- saved_bytes(results)
    structure(c(fields, list(saved = saved, cache = cache)), class = c(class, "dp_fit"))
  }
  options <- c(options[names(options) %in% python()$fit_options], list(seed = seed_or_draw(seed)))
  wrap(invoke(model, "fit", options = options, salvage = wrap))
}

model_options <- function(options) options[!names(options) %in% python()$fit_options]

regression_function <- function(class) {
  force(class)
  function(formula, data = list(), family = NULL, ..., groups = NULL, offset = NULL,
           exposure = NULL, trials = NULL, censored = NULL, seed = NULL) {
    refuse_glm_arguments(...names())
    data <- as_data(data)
    roles <- read_roles(data)
    spec <- specify(formula, data, roles, list(family = family, ...), parent.frame())
    design <- finished(spec$design)
    model <- invoke(
      python()$mdplm[[toupper(class)]], "from_formula",
      list(spec$text, design_table(design, design$data)),
      c(model_options(spec$options), spec$roles)
    )
    fields <- list(
      call = match.call(), formula = spec$formula, design = design, roles = spec$roles,
      covariates = union(spec$covariates, located(design, spec$options[["cluster_on"]]))
    )
    sample_model(model, spec$options, seed, fields, c(class, "dp_regression"))
  }
}

located <- function(design, cluster_on) intersect(unlist(cluster_on), names(design$variables))

mdplm <- regression_function("mdplm")
dplm <- regression_function("dplm")
dpglm <- regression_function("dpglm")

dpmixture <- function(formula = ~., data = list(), ..., groups = NULL, seed = NULL) {
  if (is.list(formula) || is.matrix(formula)) {
    data <- formula
    formula <- ~.
  }
  formula <- stats::as.formula(formula, parent.frame())
  if (length(formula) != 2) fail("a mixture has no response; write its formula as ~ x1 + x2")
  data <- as_data(data)
  roles <- read_roles(data)
  design <- new_design(with_outside_variables(data, formula), environment(formula))
  dot <- setdiff(names(data), role_names(roles))
  terms <- expanded_terms(formula, dot)
  if (any(attr(terms, "order") > 1)) fail("a mixture's formula cannot have interactions")
  for (k in seq_along(attr(terms, "order"))) add_variable(design, term_variables(terms, k)[[1]])
  covariates <- names(design$variables)
  roles <- add_roles(design, roles)
  options <- python_options(design, list(...))
  options$kinds <- declared_kinds(design, options[["kinds"]])
  design <- finished(design)
  table <- design_table(design, design$data, c(covariates, Find(is.character, roles)))
  model <- invoke(python()$mdplm, "DPMixture", list(table), c(model_options(options), roles))
  fields <- list(
    call = match.call(), formula = without_dot(formula, dot), design = design, roles = roles,
    covariates = covariates
  )
  sample_model(model, options, seed, fields, "dpmixture")
}
