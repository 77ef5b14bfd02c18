data <- toy()

test_that("least squares on a test set scores as lm does", {
  formula <- log(y) ~ sqrt(x) + factor(k) * z
  result <- compare_models(formula, data[1:60, ], "ols", test = data[61:80, ])
  reference <- lm(formula, data[1:60, ])
  expected <- predict(reference, data[61:80, ], interval = "prediction", level = 0.9)
  expect_equal(unname(as.matrix(result$predictions[5:7])), unname(expected))
  expect_identical(result$predictions$row, as.character(61:80))
  expect_equal(result$table$AIC, AIC(reference))
})

test_that("models may have their own formulas and options", {
  models <- list(
    small = list("logit", I(wins > 2) ~ x), large = "logit",
    mixture = list("dpglm", cluster_on = character())
  )
  result <- quick(compare_models, I(wins > 2) ~ z + factor(k), data, models, cv = 2, repeats = 1)
  expect_identical(result$table$model, names(models))
  expect_lt(result$table$Brier[2], result$table$Brier[1])
  expect_identical(sum(result$confusion[-(1:2)]), 240L)
  expect_output(print(summary(result)), "Less small")
  expect_output(print(result), "mixture")
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  plot(result, "Brier")
  expect_gt(graphics::par("usr")[2], max(result$scores$Brier))
})

test_that("mixed models run in this same R session", {
  skip_if_not(reticulate::py_module_available("rpy2") || Sys.getenv("MDPLM_REQUIRE_R") == "1")
  formula <- cbind(incidence, size - incidence) ~ period + (1 | herd)
  result <- quick(compare_models, formula, lme4::cbpp, c("glmer", "dpglm"), test = lme4::cbpp)
  expect_equal(result$table$AIC[1], 194.05, tolerance = 1e-4)
  expect_identical(result$table$failed, c(0L, 0L))
})
