needs_python()
table <- transform(example_table(600), treated = rep(0:1, 300), id = rep(1:12, each = 50))
fit <- wopg(y ~ a + b + c, table, adjust = ~ treated + g, select = FALSE, d = 1, random_state = 0)

test_that("coef, vcov and confint honour each of their arguments, and refuse others", {
  adjusted <- adjusted_effects(fit)
  expect_equal(coef(fit, component = "adjusted"), setNames(adjusted$estimate, adjusted$term))
  expect_equal(unname(confint(fit, component = "adjusted")), cbind(adjusted$conf.low, adjusted$conf.high))
  for (component in c("directions", "adjusted")) {
    z <- function(standardized) c(coef(fit, standardized, component)) / sqrt(diag(vcov(fit, component, standardized)))
    expect_equal(z(TRUE), z(FALSE))
    expect_false(isTRUE(all.equal(vcov(fit, component, TRUE), vcov(fit, component))))
  }
  expect_equal(unname(sqrt(diag(vcov(fit)))), generics::tidy(fit)$std.error)
  for (method in c(coef, vcov, confint, nobs, deviance, df.residual, model.matrix, anova, print, generics::glance)) {
    expect_error(method(fit, misspelt = TRUE), "Unused argument: 'misspelt'")
  }
})

test_that("model.matrix is glm's, and clusters set the residual degrees of freedom", {
  expect_equal(model.matrix(fit)[, ], model.matrix(y ~ a + b + c + treated + g, table)[, -1])
  expect_identical(df.residual(wopg(y ~ a + b, table, cluster = id)), 11)
})

test_that("lmtest and car read either component", {
  adjusted <- adjusted_effects(fit)
  expect_equal(unname(lmtest::coeftest(fit, component = "adjusted")[, 4]), adjusted$p.value)
  expect_equal(lmtest::coeftest(fit, vcov(fit, "adjusted"))[, ], lmtest::coeftest(fit, component = "adjusted")[, ])
  expect_equal(c(lmtest::coefci(fit, "treated")), c(adjusted$conf.low[1], adjusted$conf.high[1]))
  expect_equal(lmtest::coefci(fit), confint(fit))
  p_value <- function(test) test[2, ncol(test)]
  expect_equal(p_value(car::linearHypothesis(fit, "treated = 0")), adjusted$p.value[1])
  witness <- glm(y ~ a + b + c + treated + g, binomial, table)
  expect_equal(p_value(car::linearHypothesis(fit, c("gv", "gw"))), p_value(car::linearHypothesis(witness, c("gv", "gw"))), tolerance = 0.2)
  # With one direction, two loadings are equal just where logistic regression's coefficients are.
  expect_equal(p_value(car::linearHypothesis(fit, "dir1:a = dir1:b")), p_value(car::linearHypothesis(witness, "a = b")), tolerance = 0.25)
})

test_that("a smooth and a dropped predictor have no test of their loadings", {
  set.seed(1)
  wavy <- data.frame(matrix(rnorm(7500), 1500))
  wavy$y <- with(wavy, X1 + X2 + 2 * sin(3 * X3) + rlogis(1500) > 0)
  fit <- wopg(y ~ ., wavy, random_state = 0)
  se <- generics::tidy(fit)$std.error
  expect_equal(unname(sqrt(diag(vcov(fit)))), se)
  expect_gt(min(eigen(vcov(fit, complete = FALSE))$values), -1e-12)
  tests <- lmtest::coeftest(fit)
  expect_identical(unname(tests[, 1]), c(coef(fit)))
  expect_identical(unname(is.na(tests[, 4])), is.na(se) | se < 1e-8)
  expect_error(car::linearHypothesis(fit, paste(rownames(tests)[is.na(tests[, 4])][1], "= 0")), "no standard error")
})

test_that("anova gives the terms' tests, and fits are not compared", {
  expect_equal(anova(fit)[["Pr(>Chisq)"]], generics::tidy(fit, component = "tests")$p.value)
  expect_identical(car::Anova(fit), anova(fit))
  for (compare in c(anova, lmtest::lrtest, lmtest::waldtest)) expect_error(compare(fit, fit), "not nested")
  expect_error(car::vif(fit), "loadings are not")
})
