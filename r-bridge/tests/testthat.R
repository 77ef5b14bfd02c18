library(testthat)
library(mdplm)

# Every test fits a model, and a check must not install Python.
if (mdplm_available() || Sys.getenv("MDPLM_REQUIRE_R") == "1") test_check("mdplm")
