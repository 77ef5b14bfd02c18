# Starting Python, and calling it.

state <- new.env(parent = emptyenv())

fail <- function(...) stop(..., call. = FALSE)

# The Python modules, and the R functions that the Python package ships for converting tables.
python <- function() {
  if (is.null(state$glue)) {
    glue <- import_glue()
    glue$prepare_for_exit()
    state$roles <- reticulate::py_to_r(glue$ROLES)
    state$fit_options <- reticulate::py_to_r(glue$FIT_OPTIONS)
    state$parts <- new.env(parent = baseenv())
    sys.source(reticulate::py_to_r(glue$PARTS_SCRIPT), state$parts)
    state$mdplm <- reticulate::import("mdplm", convert = FALSE)
    state$glue <- glue
  }
  state
}

# reticulate's own conversions turn some kinds of NA into values.
sendable <- function(value) {
  if (is.data.frame(value)) list(mdplm_table = python()$parts$table_parts(value)) else value
}

sendable_column <- function(value) list(mdplm_column = python()$parts$column_parts(value))

received <- function(value) {
  if (is.list(value) && identical(names(value), "mdplm_table")) {
    python()$parts$table_from(value$mdplm_table)
  } else {
    value
  }
}

# Gets or calls an attribute of a Python object. `salvage` makes use of what Ctrl-C leaves.
invoke <- function(owner, name, arguments = list(), options = list(), salvage = NULL) {
  outcome <- reticulate::py_to_r(python()$glue$attempt(
    owner, name, lapply(unname(arguments), sendable), lapply(options, sendable)
  ))
  for (message in names(outcome$warnings)) {
    warning(warningCondition(message, class = paste0("mdplm_", outcome$warnings[[message]])))
  }
  if (!is.null(outcome$error)) fail(outcome$error)
  if (isTRUE(outcome$interrupted)) interrupt(outcome$value, salvage)
  received(outcome$value)
}

interrupt <- function(partial, salvage) {
  message <- "interrupted"
  if (!is.null(salvage)) {
    state$interrupted <- if (!is.null(partial)) salvage(partial)
    if (!is.null(partial)) message <- "interrupted; interrupted_results() has the results so far"
  }
  # Not an error, or a loop around try() would carry on.
  stop(structure(class = c("interrupt", "condition"), list(message = message, call = NULL)))
}

interrupted_results <- function() state$interrupted

# A fit holds its saved file, since a reference to Python does not outlive the R session.
saved_bytes <- function(results) invoke(python()$glue, "saved_bytes", list(results))

loaded_results <- function(bytes) {
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(bytes, file)
  invoke(python()$mdplm, "load", list(file))
}

python_results <- function(object) {
  if (!inherits(object, "dp_fit")) fail("object must be a fit from this package")
  cache <- object$cache
  if (is.null(cache$results) || reticulate::py_is_null_xptr(cache$results)) {
    cache$results <- loaded_results(object$saved)
  }
  cache$results
}

ask <- function(object, name, arguments = list(), options = list()) {
  invoke(python_results(object), name, arguments, options)
}
