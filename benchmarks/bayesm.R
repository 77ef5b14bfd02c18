# Times bayesm's Gaussian mixture on the joint (x, y) of a CSV file, and prints the CPU seconds.
# Arguments: the data, the number of sweeps, and a file for the labels of every draw.
arguments <- commandArgs(trailingOnly = TRUE)
y <- as.matrix(read.csv(arguments[1]))
settings <- list(R = as.integer(arguments[2]), keep = 1, nprint = 0)
set.seed(1)
# The result is assigned: printing it inside capture.output would be counted as sampling time.
invisible(capture.output(seconds <- system.time(
  fit <- bayesm::rDPGibbs(Prior = list(), Data = list(y = y), Mcmc = settings)
)))
writeBin(as.integer(t(fit$nmix$zdraw)), arguments[3])
cat(seconds[["user.self"]] + seconds[["sys.self"]])
