data <- toy()

test_that("Surv is censoring, and agrees with survreg", {
  skip_if_not_installed("survival")
  formula <- survival::Surv(time, status) ~ karno + age
  veteran <- survival::veteran
  fit <- quick(dpglm, formula, veteran, "lognormal", n_components = 1, transform = NULL)
  reference <- survival::survreg(formula, veteran, dist = "lognormal")
  expect_lt(max(abs(coef(fit)[1, ] - coef(reference)) / sqrt(diag(vcov(reference)))[1:3]), 1)
  same <- quick(
    dpglm, time ~ karno + age, veteran, "lognormal",
    censored = status == 0, n_components = 1, transform = NULL
  )
  expect_identical(fitted(same), fitted(fit))

  new <- data.frame(karno = c(40, 80), age = 60)
  centres <- predict(reference, new, type = "lp")
  expected <- outer(centres, c(30, 100), function(m, t) plnorm(t, m, reference$scale, FALSE))
  expect_equal(predict(fit, new, type = "survival", at = c(30, 100)), expected,
    tolerance = 0.05, ignore_attr = TRUE
  )
  expect_equal(predict(fit, new, type = "quantile", at = 0.5), exp(centres), tolerance = 0.1)
  scores <- predict(fit, veteran, type = "log_density")
  expect_equal(sum(scores), c(logLik(reference)), tolerance = 0.002)
  expect_identical(predict(same, veteran, type = "log_density"), scores)

  result <- compare_models(formula, veteran, "glm", "lognormal", test = veteran)
  expect_equal(result$table$log_score * 137, c(logLik(reference)), tolerance = 1e-6)
})

test_that("Surv may be censored on either side, but not on both", {
  skip_if_not_installed("survival")
  Surv <- survival::Surv
  data$side <- ifelse(data$y < 9, "left", ifelse(data$y > 13, "right", "none"))
  data$seen <- pmin(pmax(data$y, 9), 13)
  data$low <- ifelse(data$side == "left", NA, data$seen)
  data$high <- ifelse(data$side == "right", NA, data$seen)
  expect_identical(
    fitted(quick(dplm, Surv(low, high, type = "interval2") ~ x, data)),
    fitted(quick(dplm, seen ~ x, data, censored = side))
  )
  expect_identical(
    fitted(quick(dplm, Surv(seen, y > 9, type = "left") ~ x, data)),
    fitted(quick(dplm, seen ~ x, data, censored = ifelse(y > 9, "none", "left")))
  )
  expect_error(dplm(Surv(y, y + 1, type = "interval2") ~ x, data), "has intervals")
  expect_error(dplm(Surv(x, y, z > 0) ~ x, data), "entry times")
})

test_that("an ordered factor is ordinal, and agrees with polr", {
  skip_if_not_installed("MASS")
  housing <- MASS::housing[rep(seq_len(72), MASS::housing$Freq), ]
  fit <- quick(dpglm, Sat ~ Infl + Cont, housing, n_components = 1)
  reference <- MASS::polr(Sat ~ Infl + Cont, housing)
  expect_lt(max(abs(coef(fit)[1, ] - c(coef(reference), reference$zeta))), 0.08)
  expect_equal(fitted(fit), fitted(reference), tolerance = 0.04)
  expect_s3_class(simulate(fit)$sim_1, "ordered")
  expect_identical(dimnames(mean_draws(fit, housing[1:2, ]))[[3]], levels(housing$Sat))
  expect_identical(unname(predict(fit, housing[1, ], type = "quantile", at = 0.99)), "High")
})

test_that("families go by the names that other packages give them", {
  as_family <- function(name, link) structure(list(family = name, link = link), class = "family")
  expect_identical(family_name(as_family("nbinom2", "log")), "negative_binomial")
  expect_identical(family_name(as_family("t", "identity")), "student")
  expect_identical(family_name(as_family("Beta regression", "logit")), "beta")
  expect_identical(family_name("zero_inflated_negbinomial"), "zero_inflated_negative_binomial")
  expect_error(family_name(as_family("cumulative", "probit")), "needs link = \"logit\"")
  expect_error(family_name(beta), "in quotes")
  known <- names(reticulate::import("mdplm.families")$FAMILIES)
  expect_setequal(c(names(FAMILY_LINKS), "von_mises"), known)

  data$cost <- data$y * (data$z > -0.5)
  expect_error(dpglm(cost ~ x, data, Gamma("log")), "hurdle_gamma")
  fit <- quick(dpglm, cost ~ x, data, "hurdle_gamma")
  expect_identical(colnames(coef(fit)), c("(Intercept)", "x", "zero: (Intercept)", "zero: x"))
  expect_equal(mean(unlist(simulate(fit, 50)) == 0), mean(data$cost == 0), tolerance = 0.2)
})

test_that("the distribution of cbind(successes, failures) is that of the share", {
  fit <- quick(dpglm, cbind(wins, k - wins) ~ z, data, n_components = 1)
  expected <- pbinom(data$k / 2, data$k, fitted(fit))
  expect_equal(unname(predict(fit, type = "cdf", at = 0.5)), expected, tolerance = 0.03)
  ends <- predict(fit, interval = "prediction", level = 0.9)[, -1]
  expect_equal(predict(fit, type = "quantile", at = c(0.05, 0.95)), ends, ignore_attr = TRUE)
})
