# Each version-N.rds was saved by Python from a simulated table, and version-N.csv holds Python's answers for it.
# None is ever regenerated: they show that old files stay readable.

python_answers <- function() read.csv(test_path("version-1.csv"), row.names = 1)

test_that("a version-1 file predicts as Python did", {
  fit <- saved_fit()
  answers <- python_answers()
  raw <- answers[c("weight", "site", "dose", "age")]
  expect_identical(fit$format_version, 1L)
  expect_equal(predict(fit, raw), as.matrix(answers[c("dir1", "dir2")]), tolerance = 1e-12)
  expect_equal(unname(predict(fit, raw, type = "response")), answers$probability, tolerance = 1e-12)
  expect_true(is.na(answers["p4", "probability"]))
  expect_equal(fitted(fit)[["p5"]], answers["p5", "probability"], tolerance = 1e-12)
  expect_identical(nobs(fit), 158L)
})

test_that("so do version-1 fits that R made, and they refuse what they did not save", {
  saved <- readRDS(test_path("version-1-made-in-r.rds"))
  for (name in names(saved$fits)) {
    fit <- saved$fits[[name]]
    found <- list(scores = predict(fit, saved$new), response = predict(fit, saved$new, "response"), fitted = fitted(fit))
    expect_equal(found, saved$answers[[name]][names(found)], tolerance = 1e-12)
    expect_output(print(summary(fit)), "Rows dropped: +1.*Eigenvalue.*gv")
    expect_equal(sum(residuals(fit)^2, na.rm = TRUE), deviance(fit))
    for (method in c(vcov, logLik, marginal_effects, sufficiency_test, cross_validate, function(fit) ladle(fit, 10))) {
      expect_error(method(fit), "0.1.0.*update\\(fit\\)", class = "sdrbinary_version_error")
    }
  }
  expect_equal(confint(saved$fits$refined, "a"), saved$answers$refined$confint[c(1, 6), ], tolerance = 0.05)
  expect_identical(ladle(saved$fits$sir)$d, 1L)
})

test_that("a version-2 file predicts as Python did, with its intervals", {
  fit <- saved_fit(2)
  answers <- read.csv(test_path("version-2.csv"), row.names = 1)
  expect_identical(fit$format_version, 2L)
  expect_equal(predict(fit, answers), as.matrix(answers[c("dir1", "dir2")]), tolerance = 1e-12)
  expect_equal(predict(fit, answers, "response", interval = "confidence"), as.matrix(answers[c("fit", "lwr", "upr")]), tolerance = 1e-10)
  expect_output(print(summary(fit)), "Clusters.*dose\\[missing\\].*odds ratio")
  for (kind in c("scores", "link", "loadings", "transforms", "scree", "cv", "dimension")) {
    expect_gt(on_null_device(plot(fit, kind)), 3)
  }
  expect_identical(dim(predict(fit, answers[0, ], "response", interval = "confidence")), c(0L, 3L))
  expect_error(marginal_effects(fit), "In Python, call fit.get_margeff()", fixed = TRUE)
})

test_that("so does a version-3 file, with a taper and a smooth", {
  fit <- saved_fit(3)
  answers <- read.csv(test_path("version-3.csv"), row.names = 1)
  expect_true(fit$format_version == 3 && fit$risk$link$taper > 0 && length(fit$risk$link$smooths) == 1)
  expect_equal(predict(fit, answers), as.matrix(answers[c("dir1", "dir2", "dir3")]), tolerance = 1e-12)
  expect_equal(predict(fit, answers, "response", interval = "confidence"), as.matrix(answers[c("fit", "lwr", "upr")]), tolerance = 1e-10)
  expect_output(print(summary(fit)), "curve of its own")
  expect_error(vcov(fit), "0.2.0.*fit it again", class = "sdrbinary_version_error")
  expect_gt(on_null_device(plot(fit, "link")), 3)
})

test_that("so does a version-4 file, with transforms, a smooth and a far tail", {
  fit <- saved_fit(4)
  answers <- read.csv(test_path("version-4.csv"), row.names = 1)
  expect_identical(fit$format_version, 4L)
  expect_equal(predict(fit, answers), as.matrix(answers[startsWith(names(answers), "dir")]), tolerance = 1e-12)
  expect_equal(predict(fit, answers, "response", interval = "confidence"), as.matrix(answers[c("fit", "lwr", "upr")]), tolerance = 1e-10)
  expect_output(print(summary(fit)), "curve\\(wavy\\).*odds ratio")
  expect_equal(sqrt(vcov(fit, component = "adjusted")[1, 1]), adjusted_effects(fit)$std.error)
  expect_output(print(equation(fit)), "step by step")
  for (kind in c("link", "terms")) expect_gt(on_null_device(plot(fit, kind)), 3)
})

test_that("tidy keeps a factor's joint test apart from its levels, and exponentiates only odds ratios", {
  table <- generics::tidy(saved_fit())
  site <- table$variable == "site"
  expect_identical(is.na(table$p.value), site)
  expect_identical(unique(table$joint.p.value[site]), summary(saved_fit())$tests["site", "p.value"])
  expect_error(generics::tidy(saved_fit(), exponentiate = TRUE), "no log odds ratio")
  logs <- generics::tidy(saved_fit(2), conf.int = TRUE, component = "adjusted")
  ratios <- generics::tidy(saved_fit(2), conf.int = TRUE, exponentiate = TRUE)
  expect_equal(ratios[c("estimate", "conf.low")], exp(logs[c("estimate", "conf.low")]))
})

test_that("it prints, summarises and plots", {
  fit <- saved_fit()
  expect_output(print(fit), "the event is outcome = relapse")
  expect_output(print(summary(fit)), "Rows dropped: +2.*p-value.*site\\[T.south\\]")
  expect_output(print(fit, max_rows = 2), "Shown are 2 of 5 columns")
  expect_identical(rownames(summary(fit)$tests), c("age", "np.log(dose)", "site", "weight"))
  for (kind in c("scores", "link", "loadings", "scree", "cv", "dimension")) {
    expect_gt(on_null_device(plot(fit, kind, xlab = "mine")), 3)
  }
  expect_error(ladle(fit), "fit.ladle().to_rds", fixed = TRUE)
})

test_that("confint, tidy and glance agree with each other", {
  fit <- saved_fit()
  limits <- confint(fit, level = 0.9)
  table <- generics::tidy(fit, conf.int = TRUE, conf.level = 0.9)
  expect_identical(colnames(limits), c("5 %", "95 %"))
  expect_identical(table$estimate, c(coef(fit)))
  expect_equal(unname(limits), cbind(table$conf.low, table$conf.high))
  expect_equal(table$estimate - table$conf.low, qnorm(0.95) * table$std.error)
  expect_identical(rownames(confint(fit, "age")), c("dir1:age", "dir2:age"))
  expect_identical(nrow(confint(fit, "site")), 4L)
  expect_error(confint(fit, "height"), "no coefficient 'height'")
  expect_error(confint(fit, level = 95), "between 0 and 1")
  expect_equal(generics::glance(fit)[c("d", "event", "nobs")], data.frame(d = 2, event = "relapse", nobs = 158))
  expect_equal(unname(crossprod(coef(fit, standardized = TRUE))), diag(2))
})

test_that("every method refuses a newer version", {
  fit <- saved_fit()
  fit$format_version <- 6L
  methods <- c(print, summary, coef, confint, nobs, fitted, plot, predict, generics::tidy, generics::glance, ladle)
  methods <- c(methods, vcov, logLik, deviance, residuals, weights, generics::augment, marginal_effects, cross_validate)
  for (method in methods) expect_error(method(fit), "version 6.*Upgrade", class = "sdrbinary_version_error")
})

test_that("bad new data is named", {
  fit <- saved_fit()
  raw <- python_answers()[1:2, 1:4]
  expect_error(predict(fit, transform(raw, site = "east")), "'site' has levels that the fit has not seen: 'east'")
  expect_error(predict(fit, raw[-1]), "lack 'age'")
  expect_error(predict(fit, transform(raw, age = factor(age))), "'age' must hold numbers")
  expect_error(predict(fit, transform(raw, weight = Inf)), "'weight' is infinite")
  expect_error(predict(fit, cbind(raw, age = 1)), "Duplicate")
  expect_error(predict(fit, data = raw), "Unused argument: 'data'")
  expect_identical(dim(predict(fit, raw[0, ])), c(0L, 2L))
  expect_length(predict(fit, raw[0, ], type = "response"), 0)
  expect_equal(unname(predict(fit, as.list(raw))), unname(predict(fit, raw)))
})

test_that("attaching the package leaves base's save alone", {
  expect_identical(get("save", globalenv()), base::save)
  expect_identical(formals(sdrbinary::save), formals(wopg))
})

test_that("the package loads without Python, and the first fit says what to do", {
  output <- in_new_r(python = "/nowhere/bin/python", quote({
    library(sdrbinary)
    cat("reticulate loaded:", isNamespaceLoaded("reticulate"), "\n")
    tryCatch(wopg(am ~ wt, mtcars), sdrbinary_python_error = function(error) cat(conditionMessage(error)))
  }))
  expect_match(output, "reticulate loaded: FALSE")
  expect_match(output, "'/nowhere/bin/python' -m pip install", fixed = TRUE)
})
