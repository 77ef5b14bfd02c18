# An R formula as a Python formula. R's terms() decides what it means.

# Returns the Python text for each of the variable's columns.
add_to_formula <- function(design, expression) {
  text <- if (is.call(expression)) python_variable(expression, design$data, design$env) else NA
  if (is.na(text)) {
    return(vapply(add_variable(design, expression), quoted, "", USE.NAMES = FALSE))
  }
  for (name in intersect(all.vars(expression), names(design$data))) {
    add_variable(design, as.name(name))
  }
  text
}

sum_text <- function(terms) paste(terms, collapse = " + ")

is_bar <- function(x) is.call(x) && label(x[[1]]) %in% c("|", "||")

random_term_text <- function(design, bar) {
  effects <- right_side_text(design, stats::as.formula(call("~", bar[[2]]), design$env))
  grouping <- term_texts(design, stats::terms(stats::as.formula(call("~", bar[[3]]))))
  sum_text(paste0("(", effects, " ", label(bar[[1]]), " ", grouping, ")"))
}

term_variables <- function(terms, k) {
  as.list(attr(terms, "variables"))[-1][attr(terms, "factors")[, k] > 0]
}

term_texts <- function(design, terms) {
  vapply(seq_along(attr(terms, "term.labels")), function(k) {
    parts <- term_variables(terms, k)
    if (is_bar(parts[[1]])) {
      design$has_random_effects <- TRUE
      return(random_term_text(design, parts[[1]]))
    }
    texts <- lapply(parts, add_to_formula, design = design)
    sum_text(Reduce(function(a, b) c(outer(a, b, paste, sep = ":")), texts))
  }, "")
}

# The names inside offsets and after bars, which a dot leaves out.
names_with_roles <- function(x) {
  if (!is.call(x)) {
    character()
  } else if (is_bar(x) || identical(x[[1]], quote(offset))) {
    all.vars(x[[length(x)]])
  } else {
    unlist(lapply(as.list(x)[-1], names_with_roles))
  }
}

# The terms of the right side, where a dot stands for the columns in `dot`.
expanded_terms <- function(formula, dot) {
  # Adding the names one at a time would nest too deeply for a wide table.
  total <- function(names) {
    if (length(names) <= 1) {
      return(if (length(names)) as.name(names))
    }
    half <- seq_len(length(names) %/% 2)
    call("+", total(names[half]), total(names[-half]))
  }
  right <- do.call(substitute, list(formula[[length(formula)]], list(. = call("(", total(dot)))))
  stats::terms(stats::as.formula(call("~", right)))
}

right_side_text <- function(design, formula) {
  response <- if (length(formula) == 3) all.vars(formula[[2]])
  terms <- expanded_terms(formula, setdiff(design$dot, c(response, names_with_roles(formula))))
  texts <- term_texts(design, terms)
  offsets <- vapply(as.list(attr(terms, "variables"))[-1][attr(terms, "offset")], function(x) {
    paste0("offset(", add_to_formula(design, x[[2]])[1], ")")
  }, "")
  sum_text(c(attr(terms, "intercept"), texts, offsets))
}

# cbind(successes, failures) becomes a response and its trials.
response_text <- function(design, response) {
  value <- evaluate(response, design$data, design$env)
  if (NCOL(value) == 1) {
    return(add_to_formula(design, response))
  }
  if (NCOL(value) != 2 || !is.numeric(value)) {
    fail("the response must be one column, or cbind(successes, failures)")
  }
  if (any(value < 0, na.rm = TRUE)) fail(label(response), " has negative counts")
  design$trials <- add_variable(design, bquote(base::rowSums(.(response))), "(trials)")
  successes <- bquote(base::ifelse(stats::complete.cases(.(response)), .(response)[, 1], NA))
  quoted(add_variable(design, successes, label(response)))
}

formula_text <- function(design, formula) {
  formula <- stats::as.formula(formula, design$env)
  if (length(formula) != 3) fail("the formula needs a response, as in y ~ x")
  design$data <- with_outside_variables(design$data, formula)
  right <- right_side_text(design, formula)
  design$covariates <- names(design$variables)
  paste(response_text(design, formula[[2]]), "~", right)
}
