# Rscript flexmix.R TABLE.csv FAMILY SEED prints the count that BIC chooses, and the CPU seconds.
suppressMessages(library(flexmix))
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1])
set.seed(as.integer(arguments[3]))

# flexmix has no negative binomial, so this driver fits each component with MASS.
negative_binomial <- function() {
  driver <- new("FLXMRglm", weighted = TRUE, formula = . ~ ., name = "nb", family = "nb")
  driver@fit <- function(x, y, w, ...) {
    y <- c(y)
    beta <- coef(suppressWarnings(MASS::glm.nb(y ~ 0 + x, weights = w)) -> fit)
    size <- fit$theta
    predict <- function(x, ...) exp(x %*% beta)
    new("FLXcomponent",
      parameters = list(coef = beta, size = size), df = length(beta) + 1, predict = predict,
      logLik = function(x, y, ...) dnbinom(y, size, mu = predict(x), log = TRUE)
    )
  }
  driver
}

family <- arguments[2]
response <- if (family == "binomial") "cbind(y, trials - y)" else "y"
formula <- reformulate(grep("^x", names(table), value = TRUE), response)
model <- if (family == "negative_binomial") negative_binomial() else FLXMRglm(family = family)
seconds <- system.time({
  fits <- stepFlexmix(formula, table, model = model, k = 1:5, nrep = 3, verbose = FALSE)
  best <- getModel(fits, "BIC")
  try(refit(best), silent = TRUE)
})
cat(best@k, sum(seconds[1:2]), "\n")
