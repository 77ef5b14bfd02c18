# The names that stats, MASS, mgcv, glmmTMB and brms give to families.

# The links that mean this package's one. brms states a lognormal's for the logarithm.
FAMILY_LINKS <- list(
  gaussian = "identity", student = "identity", gamma = "log", lognormal = c("log", "identity"),
  beta = "logit", binomial = "logit", multinomial = "logit", ordinal = "logit", poisson = "log",
  negative_binomial = "log", hurdle_gamma = "log", hurdle_lognormal = c("log", "identity"),
  zero_inflated_poisson = "log", zero_inflated_negative_binomial = "log"
)
FAMILY_ALIASES <- c(
  t = "student", "scaled t" = "student", "beta regression" = "beta", bernoulli = "binomial",
  categorical = "multinomial", cumulative = "ordinal", negbin = "negative_binomial",
  nbinom2 = "negative_binomial", negbinomial = "negative_binomial",
  "negative binomial" = "negative_binomial",
  zero_inflated_negbinomial = "zero_inflated_negative_binomial"
)

usual_name <- function(name) {
  name <- sub("\\(.*", "", tolower(name))
  if (name %in% names(FAMILY_ALIASES)) FAMILY_ALIASES[[name]] else name
}

family_name <- function(family) {
  if (is.function(family)) {
    family <- tryCatch(family(), error = function(error) {
      fail("that function is not a family; give the name in quotes, as in family = \"beta\"")
    })
  }
  if (!inherits(family, "family")) {
    return(if (is.character(family) && length(family) == 1) usual_name(family) else family)
  }
  name <- usual_name(family$family)
  if (!name %in% names(FAMILY_LINKS)) {
    fail("there is no ", family$family, " family; see ?dpglm for the choices")
  }
  if (!family$link %in% FAMILY_LINKS[[name]]) {
    fail("the ", family$family, " family needs link = \"", FAMILY_LINKS[[name]][1], "\"")
  }
  if (name == "negative_binomial" && grepl("(", family$family, fixed = TRUE)) {
    warning("theta is ignored, since each population estimates its own", call. = FALSE)
  }
  name
}
