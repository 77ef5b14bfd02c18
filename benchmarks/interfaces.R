# Prints the CPU seconds to fit a default DPGLM on one core and predict its rows, for each table.
# Arguments: pairs of a family and a CSV file, in which a column side censors and g groups.
cases <- matrix(commandArgs(trailingOnly = TRUE), nrow = 2)
job <- function(family, table) {
  roles <- Filter(Negate(is.null), list(censored = table[["side"]], groups = table[["g"]]))
  arguments <- list(y ~ a + b + c + d, table, family = family, seed = 1, n_jobs = 1)
  predict(suppressWarnings(do.call(mdplm::dpglm, c(arguments, roles))))
}
# This loads the libraries, and lets R compile its functions.
for (k in 1:3) job(cases[1, 1], read.csv(cases[2, 1])[1:50, ])
for (k in seq_len(ncol(cases))) {
  table <- read.csv(cases[2, k])
  seconds <- system.time(job(cases[1, k], table))
  cat(seconds[["user.self"]] + seconds[["sys.self"]], "\n")
}
