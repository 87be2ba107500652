# Adjusted effects on the survey package's designs, beside svyglm's, and mean risks beside svypredmeans'.
# Usage: Rscript benchmarks/surveys.R, with the R package installed and RETICULATE_PYTHON set.
suppressMessages({
  library(sdrbinary)
  library(survey)
})
data(nhanes)
data(api)
people <- svydesign(~SDMVPSU, strata = ~SDMVSTRA, weights = ~WTMEC2YR, nest = TRUE, data = nhanes)
cholesterol <- list(HI_CHOL ~ agecat + factor(race), "RIAGENDR")
targets <- list(sch.wide ~ ell + meals, "mobility")
cases <- list(
  nhanes = c(cholesterol, list(people)),
  "nhanes, race 3" = list(HI_CHOL ~ agecat, "RIAGENDR", subset(people, race == 3)),
  apistrat = c(targets, list(svydesign(~1, strata = ~stype, weights = ~pw, fpc = ~fpc, data = apistrat))),
  apiclus1 = c(targets, list(svydesign(~dnum, weights = ~pw, fpc = ~fpc, data = apiclus1))),
  "apiclus2, no fpc" = c(targets, list(svydesign(~ dnum + snum, weights = ~pw, data = apiclus2)))
)

compared <- function(formula, term, design) {
  fit <- wopg(formula, design = design, adjust = term, random_state = 0)
  own <- adjusted_effects(fit)
  witness <- svyglm(update(formula, paste("~ . +", term)), design, family = quasibinomial)
  c(
    estimate = own$estimate, svyglm = coef(witness)[[term]], error_ratio = own$std.error / SE(witness)[[term]],
    df = own$df, design_df = df.residual(fit), degf = degf(design), svyglm_df = witness$df.residual,
    p = own$p.value, svyglm_p = coef(summary(witness))[term, 4]
  )
}
print(round(t(sapply(cases, do.call, what = compared)), 3), width = 120)

margins <- function(formula, term, design) {
  own <- average_risk(wopg(formula, design = design, adjust = term, random_state = 0), term)
  witness <- svypredmeans(svyglm(formula, design, family = quasibinomial), reformulate(term))
  level <- match(own$value, names(witness))
  errors <- SE(witness)[level]
  c(largest_gap_in_errors = max(abs(own$estimate - coef(witness)[level]) / errors), error_ratio = range(own$std.error / errors))
}
complete <- update(subset(people, !is.na(HI_CHOL)), race = factor(race), sex = factor(RIAGENDR))
print(round(rbind(
  "nhanes, by sex" = margins(HI_CHOL ~ agecat + race, "sex", complete),
  "nhanes, by race" = margins(HI_CHOL ~ agecat + sex, "race", complete),
  apistrat = margins(targets[[1]], "stype", cases$apistrat[[3]]),
  apiclus1 = margins(targets[[1]], "stype", cases$apiclus1[[3]])
), 3))
