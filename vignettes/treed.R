# Fits one of tgp's treed models and predicts. Called by treed.py.
# Usage: Rscript treed.R MODEL SWEEPS SEED, in a folder with x.txt, y.txt and new.txt.

arguments <- commandArgs(trailingOnly = TRUE)
model <- getExportedValue("tgp", arguments[1])
sweeps <- as.integer(arguments[2])
set.seed(as.integer(arguments[3]))

# Under tgp's default flat prior, a small leaf's slopes can be wild; "b0" shrinks them.
# Prediction costs more than sampling, so only 50 draws of the second half are kept.
fit <- model(
  read.table("x.txt"), scan("y.txt", quiet = TRUE), read.table("new.txt"),
  bprior = "b0", BTE = c(sweeps / 2, sweeps, sweeps / 100), pred.n = FALSE, verb = 0
)
writeLines(format(fit$ZZ.km, digits = 15), "predicted.txt")
