imputed_example <- function(classes = 2) {
  table <- example_table(300)
  if (classes > 2) table$y <- factor(ifelse(stats::runif(300) < 0.3, "other", as.character(table$y)))
  table$a[1:90] <- NA
  mice::mice(table, m = 3, printFlag = FALSE, seed = 1)
}

test_that("mice pools the adjusting terms, as pool_fits does", {
  needs_python()
  for (classes in 2:3) {
    fits <- with(imputed_example(classes), wopg(y ~ a + b, adjust = ~ c + g))
    theirs <- mice::pool(fits, dfcom = Inf)$pooled
    pool <- pool_fits(fits)
    expect_equal(tidy.sdrbinary_pool(pool)[c("estimate", "fmi")], theirs[order(theirs$y.level %||% seq_len(3)), c("estimate", "fmi")], ignore_attr = TRUE, tolerance = 1e-4)
    expect_equal(mice::pool(fits)$pooled$dfcom[1], df.residual(fits$analyses[[1]]))
    expect_equal(predict(pool), Reduce(`+`, lapply(fits$analyses, fitted)) / 3)
  }
  expect_equal(sum(pool$dimension), 1)
  expect_output(print(pool), "chosen in")
  plain <- with(imputed_example(3), wopg(y ~ a + b))
  expect_error(mice::pool(plain), "this fit has none")
  expect_equal(pool_fits(plain)$selected[["b"]], 1)
  expect_error(pool_fits(list(plain$analyses[[1]], fits$analyses[[1]])), "do not belong together")
})

test_that("mice may not give an effect of two clusters the degrees of freedom of twelve", {
  needs_python()
  table <- transform(example_table(600), site = rep(1:12, 50), exposed = rep(1:12, 50) <= 2)
  table$a[1:30] <- NA
  fits <- with(mice::mice(table[c("y", "a", "b", "c")], m = 2, printFlag = FALSE, seed = 1), {
    wopg(y ~ a + b, data.frame(y, a, b, table[c("site", "exposed")]), adjust = "exposed", cluster = "site", tests = FALSE)
  })
  expect_error(mice::pool(fits), "pool_fits")
  expect_lt(adjusted_effects(pool_fits(fits))$df, 2)
})

test_that("a pool stands in for a fit in the effects", {
  needs_python()
  imputed <- imputed_example()
  pool <- pool_fits(with(imputed, wopg(y ~ a + b + g)))
  each <- sapply(pool$fits, function(fit) unlist(risk_contrast(fit, "a", 0, 1, by = "g")[1, c("estimate", "std.error")]))
  witness <- mice::pool.scalar(each[1, ], each[2, ]^2)
  found <- risk_contrast(pool, "a", 0, 1, by = "g")[1, c("estimate", "std.error", "fmi")]
  expect_equal(unlist(found), c(witness$qbar, sqrt(witness$t), witness$fmi), ignore_attr = TRUE, tolerance = 1e-4)
  expect_equal(marginal_effects(pool)$estimate, rowMeans(sapply(pool$fits, function(fit) marginal_effects(fit)$estimate)))
  expect_equal(average_risk(pool, "a", newdata = mice::complete(imputed, "all"))$estimate, average_risk(pool, "a")$estimate)
})

test_that("new rows are scored as rms scores them", {
  needs_python()
  table <- example_table(500)
  fit <- wopg(y ~ a + b, table[1:200, ], adjust = "c", rows = FALSE)
  new <- table[-(1:200), ]
  new$a[1] <- NA
  found <- validate_on(fit, new)
  expect_equal(found$predictions, predict(fit, new, "response"))
  witness <- rms::val.prob(found$predictions[-1], new$y[-1] == "yes", pl = FALSE)[c("C (ROC)", "Brier", "Intercept", "Slope")]
  expect_equal(unlist(found$table[c("auc", "brier", "joint_intercept", "calibration_slope")]), witness, ignore_attr = TRUE, tolerance = 1e-3)
  expect_output(print(found), "on new rows")
  for (kind in c("calibration", "decision")) expect_gt(on_null_device(plot(found, kind)), 5)
  expect_error(validate_on(fit, new[names(new) != "y"]), "lacks the response")
  expect_error(validate_on(fit, transform(new, y = "maybe")), "has not seen")
})

test_that("new rows keep the fit's weights and clusters, or take a design", {
  needs_python()
  table <- transform(example_table(400), w = stats::runif(400, 1, 3), id = rep(1:40, each = 10))
  fit <- sir(y ~ a + b, table[1:200, ], d = 1, weights = w, cluster = ~id)
  new <- table[-(1:200), ]
  new$loss <- (predict(fit, new, "response") - (new$y == "yes"))^2
  design <- survey::svydesign(~id, weights = ~w, data = new)
  found <- validate_on(fit, new, by = "g")
  witness <- survey::svyby(~loss, ~g, design, survey::svymean)
  expect_equal(found$table[c("brier", "brier_se")], witness[c("loss", "se")], ignore_attr = TRUE)
  expect_equal(validate_on(fit, design = design, by = ~g)$table, found$table)
  expect_error(validate_on(fit, new[names(new) != "w"]), "weights = NULL for none")
  expect_equal(validate_on(fit, new, weights = NULL, cluster = NULL)$table$brier, mean(new$loss))
})

test_that("cross-validation has held-out risks and subgroups, for several classes too", {
  needs_python()
  table <- example_table()
  table$b[2] <- NA
  found <- cross_validate(quick(g ~ a + b, table), 2, by = table$y)
  expect_equal(dimnames(found$predictions), list(row.names(table)[-2], levels(table$g)))
  losses <- -log(found$predictions[cbind(1:149, table$g[-2])])
  expect_equal(found$table$log_loss[found$table$model == "sir"], c(tapply(losses, table$y[-2], mean)), ignore_attr = TRUE)
  expect_output(print(found), "yes: logistic")
  expect_error(plot(found, "decision"), "needs two classes")
})
