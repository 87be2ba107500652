needs_python()
table <- example_table()
fit <- wopg(y ~ ., table)

test_that("every estimator finds a direction that is linear", {
  published <- function(...) wopg(..., refine = FALSE, lam = c(0.01, 0.001), pi = 3)
  for (estimator in c(wopg, published, sir, sdrbinary::save, dr, pre, pwsvm)) {
    other <- estimator(y ~ a + b + c, table, d = 1)
    expect_gt(cor(predict(other), table$a + table$b), 0.9)
    expect_gt(cor(fitted(other), table$y == "yes"), 0.6)
    expect_output(print(summary(other)), other$estimator, fixed = TRUE)
  }
  table$y <- abs(table$a) > 0.7
  expect_gt(abs(coef(phd(y ~ a + b + c, table, d = 1), standardized = TRUE)["a", 1]), 0.95)
})

test_that("a factor is tested and dropped as one term", {
  tests <- summary(fit)$tests
  expect_identical(rownames(tests), c("a", "b", "c", "g"))
  expect_gte(tests["g", "df"], 2)
  expect_lt(max(tests[c("a", "b"), "p.value"]), 0.001)
  expect_identical(coef(fit)["gv", 1] == 0, coef(fit)["gw", 1] == 0)
})

test_that("the ladle works on a fit that was saved and read again", {
  first <- ladle(fit, 10, random_state = 3)
  reticulate::py_run_string("from sdrbinary.r_compat.session import recall; recall._remembered.clear()")
  again <- ladle(unserialize(serialize(fit, NULL)), 10, random_state = 3)
  expect_equal(again, first)
  expect_named(generics::tidy(again), c("k", "f", "phi", "ladle"))
  expect_identical(again$d, which.min(again$table$ladle) - 1L)
  expect_output(print(again), "10 resamples")
  expect_gt(on_null_device(plot(again)), 3)
})

test_that("a saved fit that Python does not reproduce is refused", {
  fit$loadings[] <- rev(fit$loadings)
  expect_error(ladle(fit, 10), "does not reproduce")
})

test_that("workers give the same ladle", {
  simple <- dr(y ~ ., table, d = 1)
  expect_equal(ladle(simple, 10, random_state = 1, n_jobs = 2), ladle(simple, 10, random_state = 1))
  workers <- function() length(reticulate::import("multiprocessing")$active_children())
  expect_gt(workers(), 0)
  python_session()$stop_workers()
  expect_identical(workers(), 0L)
})

test_that("a bootstrap runs on request", {
  lazy <- quick(y ~ ., table)
  expect_null(summary(lazy)$tests)
  expect_named(generics::tidy(lazy), c("direction", "term", "estimate"))
  expect_equal(confint(lazy), confint(quick(y ~ ., table, tests = TRUE)))
  expect_gt(confint(lazy, "a")[1], 0)
})

test_that("a fit made in R works in an R with no Python", {
  path <- tempfile()
  saveRDS(list(fit, generics::tidy(fit, conf.int = TRUE), table, fitted(fit)), path)
  output <- in_new_r(python = "/nowhere/bin/python", bquote({
    library(sdrbinary)
    saved <- readRDS(.(path))
    stopifnot(all.equal(predict(saved[[1]], saved[[3]], type = "response"), saved[[4]]))
    stopifnot(identical(generics::tidy(saved[[1]], conf.int = TRUE), saved[[2]]), saved[[2]]$p.value[1] < 0.001)
    stopifnot(predict(saved[[1]], type = "link", se.fit = TRUE)$se.fit > 0)
    print(summary(saved[[1]]))
    cat("reticulate loaded:", isNamespaceLoaded("reticulate"))
  }))
  expect_match(output, "Sufficiency test.*p-value.*reticulate loaded: FALSE")
})

test_that("d = 0 gives the base rate, and no method fails", {
  empty <- wopg(y ~ ., table, d = 0)
  table$a[2] <- NA
  expect_identical(dim(predict(empty, table[1:3, ])), c(3L, 0L))
  rate <- mean(table$y == "yes")
  expect_equal(unname(predict(empty, table[1:3, ], type = "response")), c(rate, rate, rate), tolerance = 0.01)
  expect_output(print(summary(empty)), "d = 0")
  expect_identical(nrow(confint(empty)), 0L)
  expect_identical(dim(vcov(empty)), c(0L, 0L))
  expect_identical(nrow(generics::tidy(empty, conf.int = TRUE)), 0L)
  for (kind in c("scores", "link", "loadings", "scree", "dimension")) expect_gt(on_null_device(plot(empty, kind)), 1)
})

test_that("one direction and three can be drawn", {
  for (d in c(1, 3)) {
    other <- dr(y ~ ., table, d = d)
    for (kind in c("scores", "link", "loadings", "ladle")) expect_gt(on_null_device(plot(other, kind)), 3)
  }
  expect_error(plot(other, "effect", term = "a"), "needs the likelihood")
  expect_error(plot(other, "effect"), "needs the name of a variable")
})
