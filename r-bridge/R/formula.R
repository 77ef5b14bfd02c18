# An R formula as a Python formula. R's terms() decides what it means.

# Returns the Python text for each of the variable's columns.
add_to_formula <- function(design, expression) {
  text <- if (is.call(expression)) python_variable(expression, design$data, design$env) else NA
  if (is.na(text)) {
    design$read <- union(design$read, label(expression))
    return(vapply(add_variable(design, expression), quoted, "", USE.NAMES = FALSE))
  }
  for (name in intersect(all.vars(expression), names(design$data))) {
    design$read <- union(design$read, add_variable(design, as.name(name)))
  }
  text
}

sum_text <- function(terms) paste(terms, collapse = " + ")

is_bar <- function(x) is.call(x) && label(x[[1]]) %in% c("|", "||")

# What follows a bar keeps its form, so that a/b gets lme4's names.
grouping_text <- function(design, x) {
  if (calls(x, c("(", ":", "/", "+"), design$env)) {
    parts <- vapply(as.list(x)[-1], grouping_text, "", design = design)
    return(paste0("(", paste(parts, collapse = label(x[[1]])), ")"))
  }
  design$groupings <- union(design$groupings, label(x))
  quoted(add_variable(design, x)[1])
}

random_term_text <- function(design, bar) {
  effects <- right_side_text(design, stats::as.formula(call("~", bar[[2]]), design$env))
  paste0("(", effects, " ", label(bar[[1]]), " ", grouping_text(design, bar[[3]]), ")")
}

term_variables <- function(terms, k) {
  as.list(attr(terms, "variables"))[-1][attr(terms, "factors")[, k] > 0]
}

# terms() drops a level from g in x:z + x:g as if x were in the model, and Python does not.
check_margins <- function(design, terms, k) {
  codes <- attr(terms, "factors")
  variables <- as.list(attr(terms, "variables"))[-1]
  is_factor <- function(j) !is.numeric(evaluate(variables[[j]], design$data, design$env))
  own <- which(codes[, k] > 0)
  for (j in if (length(own) > 1) Filter(is_factor, which(codes[, k] == 1))) {
    margin <- setdiff(own, j)
    spans_margin <- function(other) {
      parts <- which(codes[, other] > 0)
      all(margin %in% parts) && all(vapply(setdiff(parts, margin), is_factor, NA))
    }
    if (!any(vapply(seq_len(k - 1), spans_margin, NA))) {
      fail(
        "R's contrasts would leave the first level of ", rownames(codes)[j], " out of ",
        colnames(codes)[k], "; add the term ", paste(rownames(codes)[margin], collapse = ":")
      )
    }
  }
}

term_texts <- function(design, terms) {
  vapply(seq_along(attr(terms, "term.labels")), function(k) {
    parts <- term_variables(terms, k)
    for (bar in Filter(is_bar, parts)) {
      if (length(parts) > 1) fail("(", label(bar), ") must be added with +")
      return(random_term_text(design, bar))
    }
    check_margins(design, terms, k)
    texts <- lapply(parts, add_to_formula, design = design)
    sum_text(Reduce(function(a, b) c(outer(a, b, paste, sep = ":")), texts))
  }, "")
}

# terms() turns x^2 and x * x into x without a word.
check_powers <- function(x) {
  waiting <- list(x)
  while (length(waiting)) {
    x <- waiting[[1]]
    waiting <- waiting[-1]
    if (!calls(x, c("(", "+", "-", "*", "/", ":", "^"), baseenv())) next
    operands <- as.list(x)[-1]
    is_power <- label(x[[1]]) == "^" ||
      (label(x[[1]]) %in% c("*", ":") && identical(operands[[1]], operands[[2]]))
    if (is_power && !"." %in% all.vars(x) && length(labels(expanded_terms(call("~", x), NULL))) == 1) {
      fail(label(x[[1]]), " makes interactions in a formula; for arithmetic write I(", label(x), ")")
    }
    waiting <- c(operands, waiting)
  }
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

# A dot stands for those of `columns` that have no other part in the formula.
without_dot <- function(formula, columns) {
  response <- if (length(formula) == 3) all.vars(formula[[2]])
  dot <- call("(", balanced_sum(setdiff(columns, c(response, names_with_roles(formula)))))
  formula[[length(formula)]] <- do.call(substitute, list(formula[[length(formula)]], list(. = dot)))
  formula
}

# Adding the names one at a time would nest too deeply for a wide table.
balanced_sum <- function(names) {
  if (length(names) <= 1) {
    return(if (length(names)) as.name(names))
  }
  half <- seq_len(length(names) %/% 2)
  call("+", balanced_sum(names[half]), balanced_sum(names[-half]))
}

# The terms of the right side
expanded_terms <- function(formula, columns) {
  stats::terms(stats::as.formula(call("~", without_dot(formula, columns)[[length(formula)]])))
}

right_side_text <- function(design, formula) {
  terms <- expanded_terms(formula, design$dot)
  check_powers(formula[[length(formula)]])
  # What a minus removes must exist too, or a misspelt column would stay in the model.
  for (variable in Filter(Negate(is_bar), as.list(attr(terms, "variables"))[-1])) {
    if (label(variable) %in% names(design$data)) next
    suppressWarnings(evaluate(variable, design$data, design$env))
  }
  texts <- term_texts(design, terms)
  offsets <- vapply(as.list(attr(terms, "variables"))[-1][attr(terms, "offset")], function(x) {
    paste0("offset(", add_to_formula(design, x[[2]])[1], ")")
  }, "")
  sum_text(c(attr(terms, "intercept"), texts, offsets))
}

# Surv(time, event) becomes a response and the side on which each row is censored.
survival_text <- function(design, response, value) {
  # By status, from zero
  sides <- switch(attr(value, "type"),
    right = c("right", "none"),
    left = c("left", "none"),
    interval = c("right", "none", "left"),
    fail(label(response), " has entry times or several states; only censoring is supported")
  )
  if (any(value[, "status"] >= length(sides), na.rm = TRUE)) {
    fail(label(response), " has intervals; each row must be exact, or censored on one side")
  }
  status <- bquote(.(response)[, "status"])
  design$censored <- add_variable(design, bquote(.(sides)[.(status) + 1]), "(censored)")
  time <- bquote(base::ifelse(base::is.na(.(status)), NA, .(response)[, 1]))
  quoted(add_variable(design, time, label(response)))
}

# cbind(successes, failures) becomes a response and its trials.
response_text <- function(design, response) {
  value <- evaluate(response, design$data, design$env)
  if (inherits(value, "Surv")) {
    return(survival_text(design, response, value))
  }
  if (NCOL(value) == 1) {
    return(add_to_formula(design, response))
  }
  if (NCOL(value) != 2 || !is.numeric(value)) {
    fail("the response must be one column, cbind(successes, failures) or Surv(time, event)")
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
  design$covariates <- design$read
  paste(response_text(design, formula[[2]]), "~", right)
}
