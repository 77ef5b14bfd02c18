# Classical estimates for test_agreement.py. real_tables.py says how to run this.
# Made with R 4.5 and the versions of glmmTMB, pscl, MASS and survival in the output's first line.
library(glmmTMB)
library(survival)

table <- function(name) read.csv(file.path(commandArgs(TRUE), paste0(name, ".csv")))

rows <- function(estimates, aic) {
  terms <- sub("\\(Intercept\\)", "Intercept", rownames(estimates))
  terms <- sub("^zero_", "zero: ", sub("^count_", "", terms))
  data.frame(term = c(terms, "AIC"), estimate = c(estimates[, 1], aic), error = c(estimates[, 2], NA))
}

as_zero_part <- function(x) `rownames<-`(x[, 1:2], paste0("zero_", rownames(x)))

from_tmb <- function(model) {
  parts <- summary(model)$coefficients
  rows(rbind(parts$cond[, 1:2], if (!is.null(parts$zi)) as_zero_part(parts$zi)), AIC(model))
}

from_model <- function(model, estimates = coef(model)) {
  rows(cbind(estimates, sqrt(diag(vcov(model)))[names(estimates)]), AIC(model))
}

fair <- table("fair")
affairs <- affairs ~ rate_marriage + yrs_married + religious
visits <- mdvis ~ lncoins + disea
ratings <- MASS::polr(factor(PID) ~ selfLR + educ + age, table("anes"), Hess = TRUE)
positive <- survreg(update(affairs, Surv(.) ~ .), fair[fair$affairs > 0, ], dist = "lognormal")
zeros <- glm(update(affairs, I(. == 0) ~ .), binomial, fair)

cases <- list(
  lognormal = from_model(survreg(Surv(foodexp) ~ log_income, table("engel"), dist = "lognormal")),
  student = from_tmb(glmmTMB(infl ~ unemp + tbilrate, table("macro"), t_family)),
  beta = from_tmb(glmmTMB(share ~ LOWINC + PERASIAN + PERBLACK, table("star"), beta_family)),
  ordinal = from_model(ratings, c(coef(ratings), ratings$zeta)),
  hurdle_gamma = from_tmb(glmmTMB(affairs, fair, ziGamma("log"), ziformula = ~.)),
  hurdle_lognormal = rows(
    rbind(summary(positive)$table[1:4, 1:2], as_zero_part(coef(summary(zeros)))),
    AIC(positive) + AIC(zeros)
  ),
  zero_inflated_poisson = from_model(pscl::zeroinfl(visits, table("rand"))),
  zero_inflated_negative_binomial = from_model(
    pscl::zeroinfl(count ~ rate_marriage + religious, fair, dist = "negbin")
  ),
  right_censored = from_model(
    survreg(Surv(survival, censors) ~ age, table("heart"), dist = "lognormal")
  ),
  left_censored = from_model(
    survreg(update(affairs, Surv(., . > 0, type = "left") ~ .), fair, dist = "gaussian")
  ),
  mixed_zeros = from_tmb(
    glmmTMB(TVnews ~ age + (1 | income), table("anes"), poisson, ziformula = ~age)
  )
)

packages <- c("glmmTMB", "pscl", "MASS", "survival")
cat("#", paste(packages, sapply(packages, function(x) format(packageVersion(x)))), "\n")
result <- do.call(rbind, Map(cbind, case = names(cases), cases))
result[3:4] <- signif(result[3:4], 7)
write.csv(result, row.names = FALSE, quote = FALSE)
