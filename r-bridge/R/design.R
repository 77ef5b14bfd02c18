# A design: the recipe for the table that Python gets.
#
# Its `variables` are R expressions, named by the columns that they give, which are evaluated again
# on new data. Its `inputs` are the columns of the user's data that they read.

label <- function(expression) {
  if (is.name(expression)) as.character(expression) else deparse1(expression)
}

# As in model.frame, a variable that the data lack may come from the formula's environment.
with_outside_variables <- function(data, formula) {
  if (!length(data) && length(formula) == 3) {
    data <- data.frame(row.names = seq_len(NROW(eval(formula[[2]], environment(formula)))))
  }
  for (name in setdiff(all.vars(formula), c(".", names(data)))) {
    value <- get0(name, environment(formula))
    is_column <- is.atomic(value) && length(value) > 1
    if (is_column && !length(data)) data <- data.frame(row.names = seq_len(NROW(value)))
    if (is_column && NROW(value) == nrow(data)) data[[name]] <- value
  }
  data
}

evaluate <- function(expression, data, env) {
  for (name in intersect(all.vars(expression), names(data)[duplicated(names(data))])) {
    fail("the data have more than one column named '", name, "'")
  }
  value <- tryCatch(eval(expression, data, env), error = function(error) {
    fail("cannot evaluate ", label(expression), ": ", conditionMessage(error))
  })
  name <- label(expression)
  if (is.function(value) || is.null(value)) fail("the data have no column '", name, "'")
  if (NROW(value) != nrow(data)) {
    fail(name, " has ", NROW(value), " values, but the data have ", nrow(data), " rows")
  }
  value
}

# The columns that a variable's value becomes, by name.
columns_of <- function(name, value) {
  if (length(dim(value)) != 2) {
    return(stats::setNames(list(value), name))
  }
  suffixes <- if (ncol(value) == 1) "" else colnames(value)
  if (is.null(suffixes) || anyDuplicated(suffixes)) suffixes <- seq_len(ncol(value))
  stats::setNames(lapply(seq_len(ncol(value)), function(j) value[, j]), paste0(name, suffixes))
}

# So that relevel(g, "b") or as.integer(g) means the same on new data that have fewer levels
with_training_levels <- function(data, training) {
  for (name in intersect(names(Filter(is.factor, training)), names(data))) {
    known <- levels(training[[name]])
    if (!identical(levels(data[[name]]), known)) {
      values <- as.character(data[[name]])
      data[[name]] <- factor(values, union(known, values), ordered = is.ordered(training[[name]]))
    }
  }
  data
}

# The table for Python. `needed` names the variables; new data need not have the others.
# Its rows are known by position.
design_table <- function(design, data, needed = names(design$variables)) {
  data <- with_training_levels(data, design$data)
  columns <- list()
  for (name in needed) {
    expression <- design$variables[[name]]
    inputs <- intersect(all.vars(expression), design$inputs)
    for (absent in setdiff(inputs, names(data))) fail("the data have no column '", absent, "'")
    basis <- design$bases[[name]]
    if (length(basis) && length(inputs) && !any(stats::complete.cases(data[inputs]))) {
      # Splines fail where they have no value at all.
      columns[basis] <- list(rep(NA_real_, nrow(data)))
    } else {
      new <- columns_of(name, evaluate(expression, data, design$env))
      columns[names(new)] <- new
    }
  }
  structure(columns, class = "data.frame", row.names = .set_row_names(nrow(data)))
}

# A design under construction, which the functions below add to.
new_design <- function(data, env) {
  list2env(list(data = data, env = env, variables = list(), bases = list()))
}

# Has R evaluate the expression. Returns the names of its columns.
add_variable <- function(design, expression, name = label(expression)) {
  value <- evaluate(expression, design$data, design$env)
  design$variables[[name]] <- stats::makepredictcall(value, expression)
  columns <- names(columns_of(name, value))
  if (is.call(expression) && is.factor(value)) design$factors <- union(design$factors, name)
  if (is.call(expression) && length(columns) > 1) design$bases[[name]] <- columns
  columns
}

# Whether the data have all the columns that a variable reads
can_evaluate <- function(name, design, data) {
  all(intersect(all.vars(design$variables[[name]]), design$inputs) %in% names(data))
}

# What a fit keeps of its design.
finished <- function(design) {
  inputs <- intersect(names(design$data), unlist(lapply(design$variables, all.vars)))
  list(
    variables = design$variables, env = design$env, inputs = inputs, trials = design$trials,
    groupings = design$groupings, bases = design$bases, factors = design$factors,
    data = design$data[inputs]
  )
}
