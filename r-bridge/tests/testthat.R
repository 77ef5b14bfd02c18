library(testthat)
library(mdplm)

test_check("mdplm")
