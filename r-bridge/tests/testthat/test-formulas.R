data <- toy()

test_that("formulas give exactly Python's predictions", {
  pairs <- list(
    "y ~ x + z + g" = y ~ x + z + g,
    "y ~ log(x) + z" = y ~ log(x) + z,
    "log(y) ~ x + I(x**2) + I(-z**2 / (1 + x))" = log(y) ~ x + I(x^2) + I(-z^2 / (1 + x)),
    "y ~ x * g" = y ~ x * g,
    "y ~ (x + z + g)**2" = y ~ (x + z + g)^2,
    "y ~ g / x" = y ~ g / x,
    "y ~ C(k) * x" = y ~ factor(k) * x,
    "y ~ 0 + g + x" = y ~ g + x - 1,
    "y ~ poly(x, 2) + scale(z)" = y ~ poly(x, 2) + scale(z),
    "y ~ I(z > 0) + minimum(x, 3)" = y ~ I(z > 0) + pmin(x, 3),
    "y ~ x + offset(z)" = y ~ x + offset(z),
    "y ~ x + z + g" = y ~ . - k - time - unit - count - wins
  )
  for (k in seq_along(pairs)) {
    fit <- quick(dplm, pairs[[k]], data)
    expect_identical(unname(predict(fit, data)), in_python(names(pairs)[k], data), info = k)
  }
})

test_that("an MDPLM, and a GLM with an offset, give exactly Python's predictions", {
  fit <- quick(mdplm, y ~ x + z, data, layers = 1, cv = 2)
  expected <- in_python("y ~ x + z", data, layers = 1, cv = 2, model = "MDPLM")
  expect_identical(unname(predict(fit, data)), expected)
  fit <- quick(dpglm, count ~ x + offset(log(time)), data, poisson)
  expected <- in_python("count ~ x + offset(log(time))", data, family = "poisson", model = "DPGLM")
  expect_identical(unname(predict(fit, data)), expected)
})

test_that("R evaluates what Python cannot, and again on new data", {
  twice <- function(x) 2 * x
  fit <- quick(dplm, y ~ splines::ns(x, 3) + twice(z) + relevel(g, "b"), data)
  expect_equal(predict(fit, data[3:4, c("x", "z", "g")]), fitted(fit)[3:4])
  expect_equal(unname(predict(fit, transform(data[3, ], g = "c"))), unname(fitted(fit)[3]))
  expect_true(is.finite(predict(fit, transform(data[3, ], x = NA))))
  expect_length(predict(fit, data[0, ]), 0)
  expect_lt(sd(residuals(fit)), 0.5)
  expect_contains(colnames(coef(fit)), c("splines::ns(x, 3)3", "twice(z)"))
  located <- with(components(fit), term[quantity == "location"])
  expect_contains(located, "x")
  expect_false(any(grepl("ns(", located, fixed = TRUE)))
})

test_that("a function of the user's own is not mistaken for Python's", {
  log <- function(x) x
  expect_equal(fitted(quick(dplm, y ~ log(x), data)), fitted(quick(dplm, y ~ x, data)))
})

test_that("variables and constants may come from the formula's environment", {
  power <- 2
  expected <- fitted(quick(dplm, y ~ I(x^2), data))
  expect_identical(fitted(quick(dplm, y ~ I(x^power), data)), expected)
  expect_identical(fitted(quick(dplm, data$y ~ data$x)), fitted(quick(dplm, y ~ x, data)))
  u <- data$x
  v <- data$y
  fit <- quick(dplm, v ~ I(u^2))
  expect_identical(fitted(fit), expected)
  expect_error(predict(fit, data), "no column 'u'")
})

test_that("a matrix is a variable of several columns", {
  data$m <- cbind(a = data$x, b = data$z)
  fit <- quick(dplm, y ~ m, data)
  expect_identical(fitted(fit), fitted(quick(dplm, y ~ x + z, data)))
  expect_identical(colnames(coef(fit)), c("(Intercept)", "ma", "mb"))
})

test_that("a dot leaves out the columns that have a role", {
  few <- data[c("count", "x", "time", "unit")]
  fit <- quick(dpglm, count ~ ., few, poisson(), groups = unit, exposure = "time")
  expect_identical(colnames(coef(fit)), c("(Intercept)", "x"))
  fit <- quick(dpglm, count ~ . + offset(log(time)), few[c("count", "time")], poisson())
  expect_identical(colnames(coef(fit)), "(Intercept)")
})

test_that("any column name works, and stays text", {
  expected <- fitted(quick(dplm, y ~ x + z, data))
  names <- c(
    "Sepal.Length", "a b", "it's \"q\"", "back`tick\\", "lambda", "stop('run')", "offset(z)", "1",
    "(a | b) ~ c", "log", if (l10n_info()[["UTF-8"]]) "caf\u00e9"
  )
  for (name in names) {
    renamed <- stats::setNames(data[c("y", "x", "z")], c("y", name, "z"))
    fit <- quick(dplm, y ~ ., renamed)
    expect_identical(fitted(fit), expected, info = name)
    expect_identical(colnames(coef(fit))[2], name)
  }
  renamed <- data.frame(y = data$y, "a b`'" = data$x, check.names = FALSE)
  expect_identical(
    fitted(quick(dplm, y ~ log(`a b\`'`), renamed)), fitted(quick(dplm, y ~ log(x), data))
  )
})

test_that("dotted names keep their look inside expressions", {
  fit <- quick(dplm, log(Sepal.Length) ~ log(Petal.Length), iris)
  expect_identical(colnames(coef(fit))[2], "log(Petal.Length)")
})

test_that("cbind(successes, failures) predicts probabilities, as glm does", {
  fit <- quick(dpglm, cbind(wins, k - wins) ~ z, data, binomial)
  reference <- glm(cbind(wins, k - wins) ~ z, binomial, data)
  expect_lt(mean(abs(fitted(fit) - fitted(reference))), 0.05)
  expect_equal(predict(fit, data["z"]), fitted(fit))
  expect_equal(unname(fitted(fit) + residuals(fit)), data$wins / data$k)
  ends <- predict(fit, data, interval = "prediction")[, -1] * data$k
  expect_equal(ends, round(ends))
  counts <- quick(dpglm, wins ~ z, data, binomial, trials = k)
  expect_equal(fitted(counts), fitted(fit) * data$k)
  expect_error(quick(dpglm, cbind(wins, 1 - wins) ~ z, data), "negative counts")
})

test_that("terms with a bar are Python's, and new data need not have their groups", {
  fit <- quick(dplm, y ~ x + (x || unit / g), data)
  expect_identical(unname(predict(fit, data)), in_python("y ~ x + (x || unit/g)", data))
  expect_equal(predict(fit, data["x"]), predict(fit, transform(data, unit = "new")))
  fit <- quick(dplm, y ~ x, data, groups = unit)
  expect_equal(fitted(fit), fitted(quick(dplm, y ~ x + (1 | unit), data)))
  expect_equal(predict(fit, data["x"]), predict(fit, transform(data, unit = "new")))
})

test_that("formulas that cannot be fitted say why", {
  expect_error(dplm(~x, data), "needs a response")
  expect_error(dplm(y ~ absent, data), "absent")
  expect_error(dplm(y ~ x + x^2, data), "write I(x^2)", fixed = TRUE)
  expect_error(dplm(y ~ z + log(x) * log(x), data), "write I(log(x) * log(x))", fixed = TRUE)
  expect_error(dplm(y ~ . - Unit, data), "Unit")
  expect_error(dplm(y ~ x:z + x:g, data), "add the term x")
  expect_error(dplm(y ~ x:(1 | unit), data), "(1 | unit) must be added", fixed = TRUE)
  expect_error(dpglm(wins / k ~ x, data, binomial), "cbind(successes, failures)", fixed = TRUE)
  expect_error(dplm(y ~ log(z), data), "undefined")
})
