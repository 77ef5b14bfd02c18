# Chains this short may disagree, which is not what these tests are about.
without_convergence_warnings <- function(code) {
  withCallingHandlers(code, mdplm_ConvergenceWarning = function(w) invokeRestart("muffleWarning"))
}

quick <- function(fitter, ..., seed = 1) {
  sizes <- list(chains = 2, warmup = 30, draws = 20, seed = seed)
  call <- as.call(c(substitute(fitter), as.list(substitute(list(...)))[-1], sizes))
  without_convergence_warnings(eval(call, parent.frame()))
}

toy <- function(n = 80) {
  set.seed(1)
  data <- data.frame(
    x = runif(n, 1, 5), z = rnorm(n), g = factor(rep_len(c("a", "b", "c"), n)),
    k = rep_len(c(4L, 6L), n), time = runif(n, 1, 3), unit = rep(letters[1:8], length.out = n)
  )
  data$y <- 5 + 2 * data$x + data$z + (data$g == "b") + rnorm(n, sd = 0.3)
  data$count <- rpois(n, data$time * exp(0.3 * data$x))
  data$wins <- rbinom(n, data$k, plogis(data$z))
  data
}

# The same fit made by Python alone, from plain lists.
in_python <- function(formula, data, ..., model = "DPLM") {
  python()
  columns <- lapply(data, function(x) as.list(if (is.factor(x)) as.character(x) else x))
  built <- reticulate::import("mdplm", convert = FALSE)[[model]]$from_formula(formula, columns, ...)
  fit <- built$fit(chains = 2, warmup = 30, draws = 20, seed = 1)
  unlist(reticulate::py_to_r(fit$predict(columns)$tolist()))
}
