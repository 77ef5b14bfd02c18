# R's end of the format in parts.py. Both mdplm.r and the R package source this file.

as_utf8 <- function(text) {
  text <- as.character(text)
  # In the C locale, enc2utf8 would spell out the bytes of unmarked UTF-8.
  is_unmarked <- Encoding(text) == "unknown" & validUTF8(text) & !l10n_info()[["Latin-1"]]
  if (any(is_unmarked)) Encoding(text)[is_unmarked] <- "UTF-8"
  enc2utf8(text)
}

column_parts <- function(x) {
  parts <- function(kind, values, labels = character()) {
    list(kind = kind, values = as.array(as.double(values)), labels = as_utf8(labels))
  }
  if (is.factor(x)) {
    labels <- ifelse(is.na(levels(x)), "<NA>", levels(x))
    parts(if (is.ordered(x)) "ordered" else "factor", unclass(x), labels)
  } else if (inherits(x, c("Date", "POSIXt"))) {
    parts("time", as.POSIXct(x))
  } else if (inherits(x, "difftime")) {
    parts("duration", as.double(x, units = "secs"))
  } else if (is.character(x)) {
    labels <- unique(x[!is.na(x)])
    parts("character", match(x, labels), labels)
  } else if (typeof(x) %in% c("logical", "integer", "double")) {
    parts(typeof(x), x)
  } else {
    # An error must wait until a model asks for this column.
    parts("other", rep(1, NROW(x)), typeof(x))
  }
}

as_table <- function(x) {
  if (is.matrix(x)) as.data.frame(unclass(x)) else as.data.frame(x, optional = TRUE)
}

table_parts <- function(table) {
  table <- as_table(table)
  columns <- list()
  for (j in seq_along(table)) {
    column <- table[j]
    if (length(dim(column[[1]])) == 2) {
      inner <- as_table(column[[1]])
      suffixes <- if (is.null(colnames(column[[1]]))) seq_along(inner) else names(inner)
      labels <- if (length(inner) == 1) names(column) else paste(names(column), suffixes, sep = ".")
      column <- stats::setNames(inner, labels)
    }
    columns <- c(columns, as.list(column))
  }
  has_row_names <- .row_names_info(table) > 0
  list(
    names = as_utf8(names(columns)),
    columns = lapply(unname(columns), column_parts),
    rows = column_parts(if (has_row_names) attr(table, "row.names") else seq_len(nrow(table)) - 1L)
  )
}

column_from <- function(parts) {
  values <- as.vector(parts$values)
  values[is.na(values)] <- NA
  labels <- as.character(unlist(parts$labels))
  switch(parts$kind,
    factor = ,
    ordered = factor(values, seq_along(labels), labels, ordered = parts$kind == "ordered"),
    character = labels[values],
    time = .POSIXct(values, "UTC"),
    duration = .difftime(values, "secs"),
    as.vector(values, parts$kind)
  )
}

table_from <- function(parts) {
  rows <- column_from(parts$rows)
  columns <- lapply(parts$columns, column_from)
  names(columns) <- as.character(unlist(parts$names))
  table <- list2DF(columns, length(rows))
  if (!identical(rows, seq_along(rows) - 1L) && !anyDuplicated(rows) && !anyNA(rows)) {
    row.names(table) <- if (is.integer(rows)) rows else as.character(rows)
  }
  table
}

mcmc_list_from <- function(parts) {
  draws <- table_from(parts)
  chains <- unname(split(draws[-1], draws[[1]]))
  coda::mcmc.list(lapply(chains, function(x) coda::mcmc(as.matrix(x, rownames.force = FALSE))))
}
