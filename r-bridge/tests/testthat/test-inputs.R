data <- toy()

test_that("every kind of NA is missing, and its row is still predicted", {
  data$flag <- data$z > 0
  data$word <- ifelse(data$x > 3, "NA", "low")
  for (j in 1:5) data[j, c("x", "k", "g", "flag", "word")[j]] <- NA
  data$y[6] <- NA
  fit <- quick(dplm, y ~ x + k + g + flag + word, data)
  expect_identical(nobs(fit), 79L)
  expect_named(fitted(fit), row.names(data)[-6])
  expect_identical(
    colnames(coef(fit))[-(1:3)], c("g[T.b]", "g[T.c]", "flag[T.True]", "word[T.low]")
  )
  expect_true(all(is.finite(predict(fit, data))))
  expect_lt(abs(predict(fit, data.frame(x = NA, k = NA, g = NA, flag = NA, word = NA)) - 11), 2)
})

test_that("tibbles, text, unused levels and ordered factors give the plain table's fit", {
  expected <- fitted(quick(dplm, y ~ x + g, data))
  variants <- list(
    tibble::as_tibble(data), as.list(data), transform(data, g = as.character(g)),
    transform(data, g = factor(g, c("none", "a", "b", "c"))), transform(data, g = ordered(g))
  )
  for (variant in variants) expect_identical(fitted(quick(dplm, y ~ x + g, variant)), expected)
})

test_that("new data may be reordered, short or empty, but not lack a column", {
  fit <- quick(dplm, y ~ x + g, data)
  expect_equal(predict(fit, rev(data)[7, ]), fitted(fit)[7])
  expect_length(predict(fit, data[0, ]), 0)
  expect_identical(dim(predict(fit, data[0, ], interval = "prediction")), c(0L, 3L))
  x <- data$x
  expect_error(predict(fit, data["g"]), "no column 'x'")
  expect_warning(predict(fit, data.frame(x = 1, g = "B")), "did you mean 'b'")
})

test_that("errors are plain R errors that name the cause", {
  error <- tryCatch(dplm(y ~ x, transform(data, x = x / 0)), error = identity)
  expect_identical(class(error), c("simpleError", "error", "condition"))
  expect_identical(conditionMessage(error), "column 'x' has infinite values")
  expect_error(dplm(y ~ x, data[0, ]), "no rows")
  expect_error(dplm(y ~ x, transform(data, x = Sys.Date())), "'x' holds dates")
  expect_error(dplm(y ~ x, transform(data, x = format(x, decimal.mark = ","))), "stored as text")
  expect_error(dplm(y ~ x, transform(data, x = paste0("id", 1:80))), "80 distinct labels")
  expect_error(dplm(y ~ x, transform(data, x = I(as.list(x)))), "'x'")
  expect_error(dplm(y ~ x, data, groups = 1:3), "groups has 3 rows")
  expect_error(dplm(y ~ x, data, chains = 1.5), "whole number")
  expect_error(dplm(y ~ x, data, weights = k), "no argument 'weights'")
  expect_error(dpglm(z ~ x, data, poisson), "whole numbers")
})

test_that("families are R's own objects, functions or names", {
  expect_identical(family_name(poisson), "poisson")
  expect_identical(family_name(Gamma("log")), "gamma")
  expect_identical(family_name("von_mises"), "von_mises")
  expect_warning(name <- family_name(MASS::negative.binomial(2)), "theta")
  expect_identical(name, "negative_binomial")
  expect_error(family_name(binomial("probit")), "logit")
  expect_error(family_name(quasipoisson), "no quasipoisson family")
})

test_that("a role is a name, an expression or a vector", {
  by_name <- quick(dpglm, count ~ x, data, poisson, exposure = "time")
  by_expression <- quick(dpglm, count ~ x, data, poisson, offset = log(time))
  by_vector <- quick(dpglm, count ~ x, data, poisson, exposure = data$time)
  new <- transform(data[1:3, ], time = 2 * time)
  expected <- 2 * fitted(by_name)[1:3]
  expect_equal(predict(by_name, new), expected)
  expect_equal(predict(by_expression, new), expected, tolerance = 0.02)
  expect_equal(predict(by_vector, new, exposure = time), expected)
  expect_equal(predict(by_name, new["x"], exposure = new$time), expected)
  expect_error(predict(by_vector, new), "exposure")
})

test_that("a new group gets the population's prediction", {
  fit <- quick(dplm, y ~ x, data, groups = ~unit)
  expect_equal(
    predict(fit, data.frame(x = 2, unit = "new")), predict(fit, data.frame(x = 2), groups = NA)
  )
})

test_that("options reach Python", {
  fit <- quick(
    dplm, y ~ x + factor(k), data,
    cluster_on = c("k", "time"), kinds = list(time = list("circular", 24)), transform = NULL,
    prior = list(concentration = 0, noise = list(scale = 2))
  )
  expect_identical(nrow(coef(fit)), 1L)
  expect_false("x" %in% with(components(fit), term[quantity == "location"]))
  expect_equal(predict(fit, data), fitted(fit))
  fit <- quick(mdplm, y ~ x, data, layers = 1, noise_rates = 0.05, cv = list(list(1:60, 61:80)))
  expect_equal(ask(fit, "noise_rates"), 0.05)
  expect_false(identical(predict(fit, layer = 0), predict(fit)))
})
