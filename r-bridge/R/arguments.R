# The arguments of a model, as Python takes them.

as_data <- function(data, argument = "data") {
  if (!is.list(data) && !is.matrix(data)) fail(argument, " must be a data frame")
  python()$parts$as_table(data)
}

# These name columns, so evaluating them would give a puzzling error.
refuse_glm_arguments <- function(names) {
  for (name in intersect(names, c("weights", "subset"))) {
    fail("there is no argument '", name, "'; subset the data, or use trials for binomial weights")
  }
}

# Drawn from R's generator, so that set.seed() decides it.
seed_or_draw <- function(seed) if (is.null(seed)) sample.int(.Machine$integer.max, 1) else seed

# A role may be a column's name, an expression of columns, or a vector. This reads the roles among
# the arguments of the function that calls it: each becomes an expression, or else its values.
read_roles <- function(data, frame = parent.frame(), caller = parent.frame(2)) {
  roles <- list()
  for (role in intersect(python()$roles, names(frame))) {
    expression <- do.call(substitute, list(as.name(role), frame))
    if (is.call(expression) && identical(expression[[1]], quote(`~`))) {
      expression <- expression[[length(expression)]]
    }
    is_column <- all.vars(expression) %in% names(data)
    value <- if (any(is_column)) eval(expression, data, caller) else get(role, frame)
    if (any(is_column) && all(is_column)) {
      value <- expression
    } else if (is.character(value) && length(value) == 1) {
      value <- as.name(value)
    }
    roles[[role]] <- value
  }
  roles
}

splits_from_zero <- function(cv) {
  if (!is.list(cv)) {
    return(cv)
  }
  lapply(unname(cv), function(pair) {
    positions <- unlist(pair)
    if (!is.list(pair) || !is.numeric(positions) || !isTRUE(all(positions >= 1))) {
      fail("cv must be a number, or a list of list(training rows, validation rows)")
    }
    lapply(unname(pair), function(rows) as.list(as.integer(rows) - 1L))
  })
}

# A column is known to Python by its own name, or by that of the factor made from it.
python_names <- function(design, names) {
  vapply(names, USE.NAMES = FALSE, FUN.VALUE = "", function(name) {
    is_made_from <- function(factor) identical(all.vars(design$variables[[factor]]), name)
    factors <- Filter(is_made_from, design$factors)
    if (name %in% names(design$variables)) {
      name
    } else if (length(factors)) {
      factors[1]
    } else {
      add_variable(design, as.name(name))[1]
    }
  })
}

python_options <- function(design, options) {
  if (length(options) && !all(nzchar(names_or_blanks(options)))) fail("further arguments need names")
  if (!is.null(options[["cluster_on"]])) {
    options$cluster_on <- as.list(python_names(design, options$cluster_on))
  }
  if (!is.null(options[["prior"]])) options$prior <- list(mdplm_prior = options$prior)
  if (!is.null(options[["cv"]])) options$cv <- splits_from_zero(options$cv)
  if (!is.null(options[["family"]])) options$family <- family_name(options$family)
  options
}

names_or_blanks <- function(x) if (is.null(names(x))) character(length(x)) else names(x)

# A basis such as ns(x, 4) regresses, but it is x that should locate the clusters.
locating_columns <- function(design, covariates) {
  bases <- intersect(covariates, names(design$bases))
  inputs <- unlist(lapply(design$variables[bases], all.vars))
  is_numeric <- function(name) is.numeric(design$data[[name]]) && is.null(dim(design$data[[name]]))
  others <- design_table(design, design$data, setdiff(covariates, bases))
  for (name in Filter(is_numeric, inputs)) add_variable(design, as.name(name))
  as.list(union(names(others), Filter(is_numeric, inputs)))
}

role_names <- function(roles) unlist(lapply(Filter(is.language, roles), all.vars))

add_roles <- function(design, roles) {
  lapply(roles, function(role) {
    if (is.language(role)) add_variable(design, role)[1] else sendable_column(role)
  })
}

declared_kinds <- function(design, kinds) {
  kinds <- as.list(kinds)
  if (!all(nzchar(names_or_blanks(kinds)))) fail("kinds must be named by column")
  kinds[setdiff(design$factors, names(kinds))] <- "categorical"
  names(kinds) <- python_names(design, names(kinds))
  if (length(kinds)) kinds
}

# The design, and Python's formula and options, for a regression or a comparison.
specify <- function(formula, data, roles, options, caller) {
  formula <- stats::as.formula(formula, caller)
  design <- new_design(data, environment(formula))
  design$dot <- setdiff(names(data), role_names(roles))
  text <- formula_text(design, formula)
  covariates <- design$covariates
  options <- python_options(design, options)
  if (length(design$bases) && is.null(options[["cluster_on"]])) {
    options$cluster_on <- locating_columns(design, covariates)
  }
  roles <- add_roles(design, roles)
  if (!is.null(design$trials)) {
    if (!is.null(roles$trials)) fail("give either cbind(successes, failures) or trials, not both")
    roles$trials <- design$trials
  }
  if (!is.null(design$censored)) {
    if (!is.null(roles$censored)) fail("give either Surv(time, event) or censored, not both")
    roles$censored <- design$censored
  }
  options$kinds <- declared_kinds(design, options[["kinds"]])
  list(
    design = design, formula = without_dot(formula, design$dot), text = text, covariates = covariates, roles = roles,
    options = options
  )
}
