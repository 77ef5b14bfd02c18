data <- toy()
fit <- quick(dplm, y ~ x + z + g, data)

test_that("set.seed decides the fit, for any number of threads", {
  refit <- function(seed, n_jobs) {
    set.seed(seed)
    fitted(quick(dplm, y ~ x, data, n_jobs = n_jobs, seed = NULL))
  }
  expect_identical(refit(1, 1), refit(1, 2))
  expect_false(identical(refit(1, 1), refit(2, 1)))
})

test_that("the usual methods agree with lm on linear data", {
  reference <- lm(y ~ x + z + g, data)
  expect_equal(unname(coef(fit)[1, ]), unname(coef(reference)), tolerance = 0.05)
  expect_equal(unname(fitted(fit) + residuals(fit)), data$y)
  for (interval in c("confidence", "prediction")) {
    expected <- predict(reference, data, interval = interval)
    expect_equal(predict(fit, data, interval = interval), expected, tolerance = 0.02)
  }
  expect_equal(marginal_effects(fit)$estimate[1:2], c(2, 1), tolerance = 0.1)
  expect_output(print(fit), "DPLM results: 80 rows")
  expect_output(print(summary(fit)), "Coefficients")
  smaller <- without_convergence_warnings(update(fit, . ~ . - g))
  expect_identical(colnames(coef(smaller)), c("(Intercept)", "x", "z"))
})

test_that("classes are predicted as probabilities", {
  shares <- predict(quick(dpglm, Species ~ Petal.Width, iris), iris[c(1, 150), ])
  expect_identical(colnames(shares)[max.col(shares)], c("setosa", "virginica"))
  data$sign <- factor(data$z > 0, c(TRUE, FALSE), c("up", "down"))
  expect_gt(predict(quick(dpglm, sign ~ z, data, binomial), data.frame(z = -2)), 0.8)
})

test_that("a mixture finds the two kinds of eruption", {
  mixture <- quick(dpmixture, faithful)
  expect_equal(unname(coef(mixture)[1:2, "waiting"]), c(80, 54.5), tolerance = 0.05)
  new <- data.frame(eruptions = c(4.3, 2, 2), waiting = c(80, 54, 95))
  expect_identical(unname(predict(mixture, new)[1:2]), 0:1)
  expect_equal(unname(rowSums(predict(mixture, new, "membership"))), rep(1, 3))
  expect_identical(unname(which.min(predict(mixture, new, "log_density"))), 3L)
  expect_identical(fitted(quick(dpmixture, ~ eruptions + waiting, faithful)), partition(mixture))
})

test_that("draws convert to coda", {
  draws <- coda::as.mcmc.list(fit)
  expect_identical(c(coda::nchain(draws), coda::niter(draws)), c(2L, 20L))
  expect_equal(c(draws[[2]][, "alpha"]), ask(fit, "traces")$alpha[2, ])
})

test_that("plots span their data", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  spans <- function(values) all(findInterval(range(values), graphics::par("usr")[1:2]) == 1)
  plot(fit, along = "z", main = "title")
  expect_true(spans(data$z))
  plot(fit, "observed")
  expect_true(spans(fitted(fit)))
  plot(fit, "clusters")
  expect_true(spans(data$x))
  plot(fit, "trace")
  expect_identical(graphics::par("mfrow"), c(1L, 1L))
  plot(quick(dpglm, cbind(wins, k - wins) ~ z, data, groups = data$unit))
  expect_true(spans(data$z))
  plot(quick(dpglm, Species ~ ., iris))
  expect_true(spans(iris$Sepal.Length))
  plot(quick(dpmixture, faithful))
  expect_true(spans(faithful$eruptions))
})

test_that("a saved fit works in a new R session", {
  fit <- quick(dplm, stats::as.formula("y ~ splines::ns(x, 2) + g", globalenv()), data)
  file <- tempfile()
  saveRDS(list(fit = fit, data = data), file)
  code <- "library(mdplm); f <- commandArgs(TRUE); with(readRDS(f), saveRDS(predict(fit, data), f))"
  system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", code, file)), env = "R_TESTS=")
  expect_identical(readRDS(file), predict(fit, data))
})

test_that("a damaged fit is a clear error", {
  damaged <- unserialize(serialize(fit, NULL))
  damaged$saved <- damaged$saved[1:1000]
  expect_error(predict(damaged), "truncated")
})

test_that("Ctrl-C stops a fit, and leaves the draws so far", {
  skip_on_os("windows")
  system(sprintf("(sleep 2; kill -INT %d)", Sys.getpid()), wait = FALSE)
  outcome <- tryCatch(
    dplm(y ~ x, data, chains = 2, warmup = 5, draws = 10000, thin = 1000),
    interrupt = conditionMessage
  )
  expect_match(outcome, "interrupted_results")
  expect_length(predict(interrupted_results(), data), 80)
})
