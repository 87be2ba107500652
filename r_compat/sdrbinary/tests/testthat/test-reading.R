test_that("a fit made in R is read part by part", {
  needs_python()
  set.seed(1)
  d <- data.frame(a = rnorm(800), b = rnorm(800), age = runif(800, 20, 80), g = sample(c("u", "v"), 800, TRUE))
  d$y <- d$a - d$b + (d$g == "v") + 2 * cos(d$age / 10) + rlogis(800) > 0
  fit <- wopg(y ~ ., d)
  expect_identical(fit$smooths, "age")
  expect_equal(sum(fit$shares), 1)
  expect_output(print(fit), "log odds = link\\(index\\) \\+ curve\\(age\\).*age +curve")
  for (kind in c("terms", "nomogram")) expect_gt(on_null_device(plot(fit, kind)), 10)

  tables <- equation(fit)
  expect_lt(max(abs(predict(tables, d) - predict(fit, d, "response"))), 0.01)
  expect_named(tables$tables[["curve(age)"]], c("age", "log odds"))
  expect_output(print(toLatex(tables)), "tabular")
  expect_null(tables$reader[["input"]])
  expect_null(wopg(y ~ ., d, rows = FALSE)[["row_views"]])

  found <- stability(fit, 4)
  expect_equal(found$selected[c("a", "b", "age")], c(a = 1, b = 1, age = 1))
  expect_equal(sum(found$dimension), 1)
  expect_output(print(summary(found)), "75% of the rows")
  expect_gt(on_null_device(plot(found)), 5)
  expect_error(stability(sir(y ~ ., d, d = 1)), "needs the likelihood")
})

test_that("a fit of an earlier release has no equation, and says so", {
  expect_error(equation(saved_fit(3)), "earlier release", class = "sdrbinary_version_error")
})
