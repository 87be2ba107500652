survey_table <- function(name, set = name) {
  found <- new.env()
  utils::data(list = set, package = "survey", envir = found)
  found[[name]]
}

nhanes_design <- function(table = survey_table("nhanes")) {
  survey::svydesign(~SDMVPSU, strata = ~SDMVSTRA, weights = ~WTMEC2YR, nest = TRUE, data = table)
}

# The fit's estimate less svyglm's in the latter's errors, and the ratio of the errors.
against_svyglm <- function(formula, term, design) {
  own <- adjusted_effects(wopg(formula, design = design, adjust = term, random_state = 0))
  witness <- survey::svyglm(stats::update(formula, paste("~ . +", term)), design, family = stats::quasibinomial)
  witness <- utils::tail(stats::coef(summary(witness)), 1)
  c(gap = (own$estimate - witness[1]) / witness[2], ratio = own$std.error / witness[2])
}

test_that("a design gives the fit of its weights, strata and clusters, which are not part of the dot", {
  needs_python()
  table <- survey_table("nhanes")
  fit <- wopg(HI_CHOL ~ ., design = nhanes_design(), adjust = "RIAGENDR", random_state = 0)
  by_hand <- wopg(HI_CHOL ~ ., table, weights = WTMEC2YR, strata = SDMVSTRA, cluster = SDMVPSU, adjust = "RIAGENDR", random_state = 0)
  expect_equal(adjusted_effects(fit), adjusted_effects(by_hand), tolerance = 1e-5)
  expect_equal(df.residual(fit), survey::degf(nhanes_design()))
})

test_that("errors match svyglm's, in a subset that lacks sampling units too", {
  needs_python()
  some <- subset(nhanes_design(), SDMVPSU > 1 | SDMVSTRA > 78)
  schools <- survey::svydesign(~1, strata = ~stype, weights = ~pw, fpc = ~fpc, data = survey_table("apistrat", "api"))
  for (found in list(
    against_svyglm(HI_CHOL ~ agecat + factor(race), "RIAGENDR", nhanes_design()),
    against_svyglm(HI_CHOL ~ agecat + factor(race), "RIAGENDR", some),
    against_svyglm(sch.wide ~ ell + meals, "mobility", schools)
  )) {
    expect_lt(abs(found[["gap"]]), 0.3)
    expect_lt(abs(found[["ratio"]] - 1), 0.15)
  }
  fit <- wopg(HI_CHOL ~ agecat, design = some, random_state = 0)
  expect_equal(df.residual(fit), survey::degf(some))
  expect_equal(ladle(fit, 20, random_state = 0)$d, 1) # its resamples can lack a whole stratum
  expect_equal(coef(wopg(HI_CHOL ~ agecat, design = nhanes_design(), subset = SDMVPSU > 1 | SDMVSTRA > 78, random_state = 0)), coef(fit))
})

test_that("mean risks are the population's, as svypredmeans gives them", {
  needs_python()
  design <- nhanes_design(transform(stats::na.omit(survey_table("nhanes")), race = factor(race)))
  own <- average_risk(wopg(HI_CHOL ~ agecat + RIAGENDR, design = design, adjust = "race", random_state = 0), "race")
  witness <- survey::svypredmeans(survey::svyglm(HI_CHOL ~ agecat + RIAGENDR, design, family = stats::quasibinomial), ~race)
  errors <- sqrt(diag(stats::vcov(witness)))[match(own$value, names(witness))]
  expect_lt(max(abs(own$estimate - stats::coef(witness)[own$value]) / errors), 0.4)
  expect_lt(max(abs(own$std.error / errors - 1)), 0.1)
})

test_that("a sampling fraction f multiplies the variance by 1 - f", {
  needs_python()
  table <- transform(example_table(240), id = rep(1:40, 6), w = 2, f = 0.5)
  for (ids in c(~1, ~id)) {
    variances <- lapply(list(NULL, ~f), function(fpc) {
      design <- survey::svydesign(ids, weights = ~w, fpc = fpc, data = table)
      c(vcov(wopg(y ~ a + b, design = design, adjust = "c", random_state = 0), "adjusted"))
    })
    expect_equal(variances[[2]] / variances[[1]], 0.5, tolerance = 0.05)
  }
})

test_that("each design that is not supported is refused by name", {
  table <- transform(survey_table("apistrat", "api"), p = 1 / pw, second = seq_len(200) %% 2 == 0)
  plain <- survey::svydesign(~1, strata = ~stype, weights = ~pw, data = table)
  designs <- list(
    "replicate weights" = survey::as.svrepdesign(plain),
    "post-stratified" = survey::postStratify(plain, ~stype, data.frame(stype = c("E", "H", "M"), Freq = c(4421, 755, 1018))),
    "calibrated" = survey::calibrate(plain, ~1, 6194),
    "two-phase" = survey::twophase(list(~1, ~1), subset = ~second, data = table),
    "PPS" = survey::svydesign(~1, fpc = ~p, pps = "brewer", data = table),
    "several stages and an fpc" = survey::svydesign(~ dnum + snum, fpc = ~ fpc1 + fpc2, data = survey_table("apiclus2", "api")),
    "these have one" = survey::svydesign(~1, strata = ~cname, weights = ~pw, data = table),
    "must come from" = table
  )
  for (kind in names(designs)) expect_error(wopg(sch.wide ~ ell, design = designs[[kind]]), kind, class = "sdrbinary_design_error")
  expect_error(wopg(sch.wide ~ ell, design = plain, weights = pw), "leave out .weights")
  expect_error(wopg(sch.wide ~ ell, plain), "by name")
  expect_error(sir(sch.wide ~ ell, design = survey::svydesign(~1, strata = ~stype, fpc = ~fpc, data = table)), "has an fpc")
})
