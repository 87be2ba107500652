# tests/r_compat/test_saving.py takes fits from one language to the other.

skip_if_not_installed("jsonlite")

json_fixture <- function() system.file("extdata", "version-5.json", package = "sdrbinary")

version_5_answers <- function() read.csv(test_path("version-5.csv"), row.names = 1)

test_that("both files of version 5 predict as Python did, with additive terms and a spline", {
  answers <- version_5_answers()
  path <- tempfile()
  write_fit(saved_fit(5), path)
  for (fit in list(saved_fit(5), read_fit(json_fixture()), read_fit(path))) {
    expect_equal(predict(fit, answers), as.matrix(answers[startsWith(names(answers), "dir")]), tolerance = 1e-12)
    expect_equal(predict(fit, answers, "response", interval = "confidence"), as.matrix(answers[c("fit", "lwr", "upr")]), tolerance = 1e-12)
    expect_true("site" %in% fit$additive && fit$event == "relapse" && fit$smooths == "wavy" && is.null(fit$max_terms))
    expect_identical(dimnames(fit$correlations), dimnames(coef(fit)))
    expect_equal(unname(crossprod(coef(fit, standardized = TRUE))), diag(fit$d))
    expect_identical(summary(fit)$page, summary(saved_fit(5))$page)
    expect_output(print(equation(fit)), "curve\\(wavy\\)")
    expect_gt(on_null_device(plot(fit, "terms")), 3)
    expect_error(marginal_effects(fit), "needs the predictors")
  }
})

test_that("a risk far outside a column's range is named, and a score is not", {
  fit <- saved_fit(5)
  far <- transform(version_5_answers(), dose = c(9, 2, 2, 2, 2, 2, 2, 7), b = c(-30, rep(0, 7)))
  expect_warning(predict(fit, far, "response"), "'b' in 1 row \\(down to -30; .*'dose' in 2 rows \\(up to 9; ", class = "sdrbinary_data_warning")
  expect_silent(predict(fit, far))
  expect_silent(predict(fit, version_5_answers(), "response"))
})

test_that("a file that is not a fit's is named, with the cause", {
  text <- readChar(json_fixture(), file.size(json_fixture()))
  causes <- list(
    "not a JSON object" = "a,b", "not a JSON object" = "", "not a fit" = "{\"a\": 1}", "cut short" = substr(text, 1, 5000),
    "nested too deep" = paste0("{\"a\":", strrep("[", 1e5)), "version 6, from a newer" = sub("\"format_version\": 5", "\"format_version\": 6", text),
    "unknown operation" = sub("\"op\":\"filled\"", "\"op\":\"system\"", text),
    "as many values" = sub("\"center\": {\"shape\":[", "\"center\": {\"shape\":[1", text, fixed = TRUE),
    "center must be of shape" = sub("\"center\": {\"shape\":[", "\"center\": {\"shape\":[1,", text, fixed = TRUE)
  )
  path <- file.path(tempdir(), "bad.json")
  for (k in seq_along(causes)) {
    writeLines(causes[[k]], path, sep = "")
    expect_error(read_fit(path), paste0("bad.json.*", names(causes)[k]), class = "sdrbinary_error")
  }
  expect_error(read_fit(system.file("extdata", "version-5.rds", package = "sdrbinary")), "readRDS")
  expect_error(read_fit("https://example.invalid/fit.json"), "no file")
})

test_that("what cannot be written is refused, and leaves the old file whole", {
  folder <- tempfile()
  dir.create(folder)
  path <- file.path(folder, "fit.json")
  writeLines("old", path)
  expect_error(write_fit(saved_fit(4), path), "saveRDS", class = "sdrbinary_version_error")
  expect_error(write_fit(saved_fit(5), path, rows = TRUE), "saved without its rows")
  expect_error(write_fit(saved_fit(5), folder), "Cannot write")
  expect_error(write_fit(saved_fit(5), file.path(folder, "absent", "fit.json")), "Cannot write")
  needs_python()
  table <- example_table()
  log <- function(x) tanh(x) # not the one that the recipe knows
  for (term in c("log(b)", "ave(b, g)", "cut(b, c(-9, 0, 9))", "factor(g, labels = 3:1)")) {
    expect_error(write_fit(quick(stats::reformulate(c("a", term), "y"), table), path), paste0("express '", term), fixed = TRUE)
  }
  expect_identical(readLines(path), "old")
  expect_identical(list.files(folder, all.files = TRUE, no.. = TRUE), "fit.json")
})

test_that("a fit made in R keeps its names, its empty levels and its matrices, and no row name", {
  needs_python()
  table <- example_table()
  table$g <- factor(table$g, c("u", "v", "w", "unseen"), c("\u00e9", "a \"b\"\\", "strings", "unseen"))
  table$x <- cbind(p = table$b, q = table$c)
  table$`a b` <- table$a
  fit <- wopg(y ~ `a b` * g + x, table, d = 1, select = FALSE, offset = table$c / 9)
  path <- tempfile()
  write_fit(fit, path, rows = TRUE)
  new <- transform(table[1:4, ], g = levels(g), xp = b, xq = c)
  new$`a b` <- new$a
  expect_equal(predict(read_fit(path), new, "response", offset = 1), predict(fit, new, "response", offset = 1), tolerance = 1e-12)
  expect_equal(unname(residuals(read_fit(path))), unname(residuals(fit)))
  expect_equal(vcov(read_fit(path)), vcov(fit))
  expect_false(any(grepl("row1", readLines(path))))
})
