test_that("an option of the paper asks for its estimator", {
  needs_python()
  table <- example_table()
  fit <- function(...) wopg(y ~ a + b, table, d = 1, random_state = 0, ...)
  expect_equal(coef(fit(loss = "logistic")), coef(fit(refine = FALSE)))
  expect_equal(coef(fit(loss = "logistic", refine = TRUE)), coef(fit()))
  expect_error(fit(loss = "logistic", adjust = "c"), "refine=True")
  design <- survey::svydesign(~1, fpc = ~size, data = cbind(table, size = 300))
  expect_error(wopg(y ~ a, design = design, pi = 3), "fpc")
})

test_that("event names the event, whatever the type of the response", {
  needs_python()
  table <- example_table()
  risks <- function(formula, ...) unname(fitted(wopg(formula, table, random_state = 0, ...)))
  expected <- 1 - risks(y ~ a + b)
  expect_equal(risks(y ~ a + b, event = "no"), expected, tolerance = 1e-3)
  expect_equal(risks(I(y == "yes") ~ a + b, event = FALSE), expected, tolerance = 1e-3)
  expect_equal(risks(as.integer(y) ~ a + b, event = 1), expected, tolerance = 1e-3)
  fit <- wopg(y ~ a + b, table, event = "no")
  expect_gt(validate_on(fit, table)$table$auc, 0.8)
  expect_error(risks(y ~ a, event = "maybe"), "one of the classes")
})

test_that("max_terms limits the fit, and validation can leave out the other models", {
  needs_python()
  fit <- wopg(y ~ ., example_table(), max_terms = 1)
  expect_length(fit$selected, 1)
  expect_error(wopg(y ~ ., example_table(), max_terms = 0), "max_terms must be")
  found <- cross_validate(fit, folds = 2, compare = FALSE)
  expect_equal(found$table$model, "wopg")
  expect_equal(mean(found$roc_curve$wopg), found$table$auc, tolerance = 0.01)
  for (kind in c("roc", "decision")) expect_gt(on_null_device(plot(found, kind = kind)), 3)
})

test_that("what weights or a design read is never under the dot", {
  needs_python()
  table <- transform(example_table()[c("y", "a", "b")], w = runif(150, 1, 3), unit = rep(1:30, 5), size = 900)
  columns <- function(...) rownames(coef(wopg(y ~ ., ..., d = 1)))
  rest <- table[c("y", "a", "b", "w")]
  expect_equal(columns(rest, weights = ~ I(w / 2)), c("a", "b"))
  expect_equal(columns(rest, weights = rest$w / mean(rest$w)), c("a", "b"))
  copy <- table$w
  expect_equal(rownames(coef(wopg(y ~ . - size, table, weights = copy, cluster = table[, "unit"], d = 1))), c("a", "b"))
  expect_equal(columns(design = subset(survey::svydesign(~1, weights = copy, data = rest), a > -2)), c("a", "b"))
  design <- survey::svydesign(~ factor(unit), weights = ~ I(w / 2), fpc = ~ I(2 * size), data = table)
  expect_equal(columns(design = subset(design, a > -2)), c("a", "b"))
  expect_equal(columns(design = survey::svydesign(~1, probs = 1 / rest$w, data = rest)), c("a", "b"))
})

test_that("an fpc that varies within a stratum is refused", {
  table <- transform(example_table(), size = rep(c(200, 9000), 75))
  for (fpc in list(~size, ~ I(50 / size))) {
    design <- suppressWarnings(survey::svydesign(~1, strata = ~g, fpc = fpc, data = table))
    expect_error(wopg(y ~ a, design = design), "varies within a stratum")
  }
})

test_that("a censored time is refused with the recipe", {
  table <- transform(example_table(), time = exp(a))
  expect_error(wopg(Surv(time, y) ~ b, table), "censoring weights")
  table$outcome <- survival::Surv(table$time, table$y == "yes")
  expect_error(wopg(outcome ~ b, table), "censoring weights")
})

test_that("new rows are cut where the fitted rows were", {
  needs_python()
  table <- transform(example_table(), stay = a + rlogis(150))
  later <- transform(table, stay = stay + 1)
  scores <- function(formula) validate_on(quick(formula, table), later)$table
  cut <- median(table$stay)
  expect_equal(scores(I(stay > median(stay)) ~ a + b), scores(I(stay > cut) ~ a + b))
  expect_equal(scores(stay > quantile(stay, 0.5) ~ a + b), scores(I(stay > cut) ~ a + b))
  expect_gt(scores(I(stay > cut) ~ a + b)$calibration_intercept, 0.5)
  expect_error(scores(I(rank(stay) > 75) ~ a + b), "cut afresh")
})
