# Rscript mixed_models.R > mixed_models.csv
# lme4's fixed effects and standard deviations for classic data sets.
suppressMessages(library(lme4))
studies <- list(
  sleepstudy = lmer(Reaction ~ Days + (Days | Subject), sleepstudy),
  sleepstudy_uncorrelated = lmer(Reaction ~ Days + (Days || Subject), sleepstudy),
  Penicillin = lmer(diameter ~ 1 + (1 | plate) + (1 | sample), Penicillin),
  Pastes = lmer(strength ~ 1 + (1 | batch / cask), Pastes),
  cake = lmer(angle ~ temp + (1 | recipe:replicate), cake),
  cbpp = glmer(cbind(incidence, size - incidence) ~ factor(period) + (1 | herd), cbpp, binomial),
  epil = glmer(y ~ lbase + trt + V4 + (1 | subject), MASS::epil, poisson),
  grouseticks = glmer(
    TICKS ~ factor(YEAR) + scale(HEIGHT) + (1 | BROOD) + (1 | LOCATION), grouseticks, poisson
  )
)
tables <- lapply(names(studies), function(study) {
  fixed <- coef(summary(studies[[study]]))
  random <- subset(as.data.frame(VarCorr(studies[[study]])), is.na(var2))
  rbind(
    data.frame(study, group = "fixed", term = rownames(fixed), estimate = fixed[, 1], se = fixed[, 2]),
    data.frame(study, group = random$grp, term = random$var1, estimate = random$sdcor, se = NA)
  )
})
table <- do.call(rbind, tables)
table[4:5] <- signif(table[4:5], 5)
write.csv(table, row.names = FALSE, na = "", quote = FALSE)
