data <- toy()
fit <- quick(dplm, y ~ x + z + g, data, n_components = 1)
reference <- lm(y ~ x + z + g, data)

test_that("confint, logLik and simulate agree with lm", {
  expect_equal(confint(fit), confint(reference), tolerance = 0.05, ignore_attr = "dimnames")
  expect_identical(dimnames(confint(fit, "x", 0.9)), list("0: x", c("5 %", "95 %")))
  expect_lt(abs(logLik(fit) - logLik(reference)), 1.5)
  expect_lt(abs(AIC(fit) - AIC(reference)), 4)
  draws <- simulate(fit, 200, seed = 1)
  expect_identical(draws, simulate(fit, 200, seed = 1))
  expect_equal(rowMeans(draws), fitted(reference), tolerance = 0.01)
  expect_equal(mean(apply(draws, 1, sd)), sigma(reference), tolerance = 0.15)
  expect_equal(sd(residuals(fit, "quantile")), 1, tolerance = 0.15)
  counts <- simulate(quick(dpglm, cbind(wins, k - wins) ~ z, data))$sim_1
  expect_equal(unname(rowSums(counts)), data$k)
  expect_identical(dim(simulate(quick(dpmixture, faithful), 5)), c(5L, 2L))
})

test_that("update knows what a dot stood for", {
  wide <- quick(dplm, y ~ ., data[c("y", "x", "z", "unit")], groups = unit)
  smaller <- without_convergence_warnings(update(wide, . ~ . - z, n_components = 2))
  expect_identical(dimnames(coef(smaller)), list(c("0", "1"), c("(Intercept)", "x")))
})

test_that("effects are averages of draws of the mean", {
  expect_equal(colMeans(mean_draws(fit, data)), predict(fit, data))
  change <- contrast(fit, transform(data, x = x + 1), data, by = "g")
  expect_identical(as.character(change$g), levels(data$g))
  expect_equal(change$estimate, rep(coef(reference)[["x"]], 3), tolerance = 0.02)
  ratio <- contrast(fit, transform(data, g = "b"), transform(data, g = "a"), scale = "ratio")
  at <- function(level) mean(predict(reference, transform(data, g = level)))
  expect_equal(ratio$estimate, at("b") / at("a"), tolerance = 0.01)
  expect_identical(dim(marginal_effects(fit, by = "g")), c(12L, 6L))
  expect_identical(unique(marginal_effects(fit, data, by = data$z > 0)$by), c(FALSE, TRUE))
  expect_equal(coef(lm(estimate ~ x, partial_dependence(fit, "x")))[[2]], 2, tolerance = 0.05)
  expect_error(partial_dependence(quick(dplm, y ~ splines::ns(x, 2), data), "x"), "R evaluates")
})

test_that("populations have memberships", {
  two <- quick(dplm, eruptions ~ waiting, faithful, n_components = 2)
  expect_identical(max.col(membership(two)) - 1L, unname(partition(two)))
  new <- data.frame(waiting = 67, eruptions = c(2, 4.5))
  expect_identical(max.col(membership(two, new)), 2:1)
  expect_identical(membership(two, new["waiting"])[1, ], membership(two, new["waiting"])[2, ])
  expect_gt(membership_effects(two)$lower[1], 0)
  expect_output(print(summary(two, level = 0.8)), "Coefficients \\[80%\\]")
  joint <- quick(dplm, eruptions ~ waiting, faithful, procedure = "published")
  expect_output(print(joint), "clusters")
})

test_that("random effects agree with lmer, in its shapes", {
  skip_if_not_installed("lme4")
  formula <- Reaction ~ Days + (Days | Subject)
  mixed <- quick(dplm, formula, lme4::sleepstudy, n_components = 1)
  classical <- lme4::lmer(formula, lme4::sleepstudy)
  found <- lme4::ranef(mixed)$Subject
  expected <- lme4::ranef(classical, condVar = FALSE)$Subject
  expect_identical(dimnames(found), dimnames(expected))
  expect_gt(min(diag(cor(found, expected))), 0.95)
  found <- as.data.frame(lme4::VarCorr(mixed))
  expected <- as.data.frame(lme4::VarCorr(classical))[1:3, ]
  expect_identical(found[1:3], expected[1:3])
  expect_equal(found$sdcor, expected$sdcor, tolerance = 0.25)
  expect_identical(found$sdcor, variance_components(mixed)$estimate)
  expect_output(print(lme4::VarCorr(mixed)), "cor\\(Intercept, Days\\)")
  expect_error(random_effects(fit), "no random effects")
})

test_that("tidy, glance and augment give tables", {
  skip_if_not_installed("generics")
  tidied <- generics::tidy(fit)
  expect_identical(tidied$term, colnames(coef(fit)))
  expect_equal(as.matrix(tidied[c("conf.low", "conf.high")]), confint(fit), ignore_attr = TRUE)
  expect_identical(generics::glance(fit)[c("n.clusters", "nobs")], data.frame(n.clusters = 1L, nobs = 80L))
  data$y[2] <- NA
  rows <- generics::augment(quick(dplm, y ~ x, data), data)
  expect_equal(rows$.fitted + rows$.resid, data$y[-2])
  expect_identical(rows$unit, data$unit[-2])
  new <- generics::augment(fit, newdata = data[1:3, ], interval = "prediction")
  expect_true(all(new$.lower < new$.fitted & new$.fitted < new$.upper))
  expect_true(".fitted.setosa" %in% names(generics::augment(quick(dpglm, Species ~ ., iris))))
  expect_named(generics::augment(quick(dpmixture, faithful)), c(names(faithful), ".cluster", ".probability"))
})

test_that("posterior and loo take a fit", {
  skip_if_not_installed("posterior")
  skip_if_not_installed("loo")
  draws <- posterior::as_draws_array(fit)
  expect_equal(c(draws[, 2, "log_likelihood"]), ask(fit, "traces")$log_likelihood[2, ])
  # Least squares has exact left-out predictions.
  scale <- influence(reference)$sigma / sqrt(1 - hatvalues(reference))
  exact <- sum(dt(rstudent(reference), 74, log = TRUE) - log(scale))
  expect_lt(abs(suppressWarnings(loo::loo(fit))$estimates[1, 1] - exact), 2)
  expect_equal(suppressWarnings(loo::waic(fit))$estimates["waic", 1], AIC(fit))
})

test_that("marginaleffects works from the draws", {
  skip_if_not_installed("marginaleffects")
  skip_if_not_installed("collapse")
  found <- marginaleffects::avg_comparisons(fit, variables = list(x = c(2, 3)), conf_level = 0.9)
  expected <- contrast(fit, transform(data, x = 3), transform(data, x = 2))
  expect_equal(c(found$conf.low, found$conf.high), c(expected$lower, expected$upper))
  mixed <- quick(dplm, y ~ splines::ns(x, 2) + z + (1 | unit), data)
  slopes <- marginaleffects::avg_slopes(mixed)
  expect_identical(slopes$term, c("x", "z"))
  expect_equal(slopes$estimate, c(2, 1), tolerance = 0.1)
  classes <- quick(dpglm, Species ~ Petal.Width, iris)
  shares <- marginaleffects::avg_predictions(classes)
  expect_equal(shares$estimate, rep(1 / 3, 3), tolerance = 0.1)
  grid <- marginaleffects::datagrid(model = fit, x = 1:2)
  expect_equal(diff(marginaleffects::predictions(fit, grid)$estimate), 2, tolerance = 0.05)
})

test_that("every chart of Python's is drawn", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  layered <- quick(mdplm, y ~ x + factor(k) + (1 | unit), data, layers = 1, cv = 2)
  offered <- grep("^plot_", names(python_results(layered)), value = TRUE)
  expect_setequal(paste0("plot_", unlist(PLOTS)), offered)
  for (which in unlist(PLOTS)) expect_silent(plot(layered, which))
  plot(layered, "effect", along = "k")
  plot(layered, "observed", newdata = transform(data, y = y + 100))
  expect_gt(graphics::par("usr")[4], 100)
  curve <- charts_of(python_results(fit), "plot_effect", list("x"))[[1]]$marks[[2]]
  expect_identical(c(curve$y), partial_dependence(fit, "x")$estimate)
})
