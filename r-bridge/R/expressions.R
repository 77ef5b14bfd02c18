# R expressions in the Python package's notation, where it has one with the same meaning.
#
# Python then knows that log(x) and x are one variable, as it does for its own formulas.

SAME_FUNCTIONS <- c(
  I = "I", log = "log", log2 = "log2", log10 = "log10", log1p = "log1p", exp = "exp",
  expm1 = "expm1", sqrt = "sqrt", abs = "abs", sign = "sign", floor = "floor", ceiling = "ceil",
  sin = "sin", cos = "cos", tan = "tan", asin = "arcsin", acos = "arccos", atan = "arctan",
  tanh = "tanh", asinh = "arcsinh", pmin = "minimum", pmax = "maximum", ifelse = "where"
)
ARITIES <- c(pmin = 2, pmax = 2, ifelse = 3)
# These have the same precedence in both languages.
ARITHMETIC <- c("+" = "+", "-" = "-", "*" = "*", "/" = "/", "^" = "**")
COMPARISONS <- c("<", "<=", ">", ">=", "==", "!=")
PYTHON_KEYWORDS <- c(
  "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue",
  "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import", "in",
  "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while", "with",
  "yield"
)

quoted <- function(name) {
  is_dotted_name <- grepl("^[A-Za-z_]\\w*(\\.[A-Za-z_]\\w*)*\\z", name, perl = TRUE)
  words <- c(name, strsplit(name, ".", fixed = TRUE)[[1]])
  if (is_dotted_name && !any(words %in% c(PYTHON_KEYWORDS, "np.pi"))) {
    return(name)
  }
  # Escapes keep every character that a formula could take for syntax out of its sight.
  points <- utf8ToInt(python()$parts$as_utf8(name))
  characters <- intToUtf8(points, multiple = TRUE)
  is_syntax <- points < 32 | characters %in% c("`", "'", "\"", "\\")
  characters[is_syntax] <- sprintf("\\x%02x", points[is_syntax])
  paste0("Q('", paste(characters, collapse = ""), "')")
}

number_text <- function(x) {
  text <- sprintf("%.15g", x)
  if (as.double(text) != x) text <- sprintf("%.17g", x)
  if (x < 0) paste0("(", text, ")") else text
}

is_number <- function(x) is.numeric(x) && length(x) == 1 && is.finite(x)

# Whether `expression` calls one of R's own functions with these names, and not a user's.
calls <- function(expression, names, env) {
  if (!is.call(expression) || !is.name(expression[[1]])) {
    return(FALSE)
  }
  name <- as.character(expression[[1]])
  name %in% names && identical(get0(name, env, "function"), get(name, asNamespace("stats")))
}

python_operand <- function(expression, data, env) {
  name <- if (is.name(expression)) as.character(expression)
  if (isTRUE(name %in% names(data))) {
    column <- data[[name]]
    return(if (is.numeric(column) && is.null(dim(column))) quoted(name) else NA)
  }
  value <- if (is.null(name)) expression else get0(name, env)
  if (is_number(value)) number_text(value) else NA
}

# The text, or NA if R must evaluate it.
python_expression <- function(expression, data, env) {
  if (!is.call(expression)) {
    return(python_operand(expression, data, env))
  }
  known <- c("(", names(ARITHMETIC), COMPARISONS, names(SAME_FUNCTIONS))
  if (!calls(expression, known, env) || !is.null(names(expression))) {
    return(NA)
  }
  name <- as.character(expression[[1]])
  parts <- unlist(lapply(expression[-1], python_expression, data, env))
  if (anyNA(parts)) {
    NA
  } else if (name == "(") {
    paste0("(", parts, ")")
  } else if (name %in% c(names(ARITHMETIC), COMPARISONS)) {
    operator <- if (name %in% COMPARISONS) name else ARITHMETIC[[name]]
    if (length(parts) == 1) paste0(operator, parts) else paste(parts[1], operator, parts[2])
  } else if (length(parts) == max(1, ARITIES[name], na.rm = TRUE)) {
    paste0(SAME_FUNCTIONS[[name]], "(", paste(parts, collapse = ", "), ")")
  } else {
    NA
  }
}

# As python_expression, for a whole variable of a formula, which may learn from the data.
python_variable <- function(expression, data, env) {
  is_scale <- calls(expression, "scale", env) && length(expression) == 2
  is_poly <- calls(expression, "poly", env) && length(expression) == 3 &&
    all(names(expression) %in% c("", "degree")) && is_number(expression[[3]])
  if (!any(all.vars(expression) %in% names(data))) {
    return(NA)
  }
  if (!is_scale && !is_poly) {
    text <- python_expression(expression, data, env)
    # In a formula, an operator would mean something else.
    is_operation <- !is.na(text) && !calls(expression, names(SAME_FUNCTIONS), env)
    return(if (is_operation) paste0("I(", text, ")") else text)
  }
  parts <- unlist(lapply(expression[-1], python_expression, data, env))
  if (anyNA(parts)) NA else paste0(expression[[1]], "(", paste(parts, collapse = ", "), ")")
}
