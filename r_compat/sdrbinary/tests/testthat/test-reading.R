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

drawn_text <- function(code) {
  file <- tempfile(fileext = ".pdf")
  grDevices::pdf(file, compress = FALSE, useKerning = FALSE)
  tryCatch(code, finally = grDevices::dev.off())
  lines <- grep(" Tj$", readLines(file, encoding = "latin1"), value = TRUE)
  gsub("\\\\", "", sub("^.* Tm \\((.*)\\) Tj$", "\\1", lines))
}

test_that("held-out scores do not flatter, and are drawn by default", {
  needs_python()
  set.seed(2)
  d <- data.frame(matrix(rnorm(100 * 60), 100), y = rep(0:1, 50))
  fit <- sir(y ~ ., d, d = 1, weights = c(0, rep(1, 99)))
  auc <- function(scores) mean(outer(scores[d$y == 1], scores[d$y == 0], ">"))
  scores <- predict(fit, held_out = TRUE)
  expect_identical(dimnames(scores), dimnames(predict(fit)))
  expect_gt(auc(predict(fit)), 0.88)
  expect_lt(auc(scores), 0.72)
  expect_identical(fitted(fit, "scores", held_out = TRUE), scores)
  expect_equal(c(correlations(fit)), c(cor(d[-1, 1:60], predict(fit)[-1, ])))
  expect_match(drawn_text(plot(fit)), "held-out scores", all = FALSE)
  expect_match(drawn_text(plot(fit, held_out = FALSE)), "training scores", all = FALSE)
  expect_error(predict(fit, d, held_out = TRUE), "held_out = TRUE .* takes no newdata")
  expect_error(predict(fit, type = "response", held_out = TRUE), "held_out")
})

test_that("the plots of the rows take new rows, colours and names", {
  needs_python()
  d <- example_table()
  for (size in 1:2) {
    fit <- dr(y ~ ., d[1:140, ], d = size)
    for (kind in c("scores", "link", "biplot")) {
      text <- drawn_text(plot(fit, kind, newdata = d[141:150, ], color = "g", labels = c("row3", "row145")))
      expect_true(all(c("g: u", "g: w", "new rows", "row3", "row145") %in% text))
      expect_false("row4" %in% text)
    }
  }
  expect_true(all(c("a", "b", "correlation of 1") %in% drawn_text(biplot(fit, color = d$c[1:140], labels = TRUE))))
  expect_error(plot(fit, color = 1:3), "color must have a value for each of the 140 rows")
  expect_error(plot(fit, "scree", color = "g"), "color is for the plots of the rows")
})

test_that("the path, the levels and the nomogram are in the user's own variables", {
  needs_python()
  set.seed(3)
  d <- data.frame(dose = exp(rnorm(1500)), b = rnorm(1500), noise = rnorm(1500), g = factor(sample(c("u", "v", "w"), 1500, TRUE)))
  contrasts(d$g) <- contr.sum(3)
  d$y <- 2 * log(d$dose) + d$b + (d$g == "w") + rlogis(1500) > 0
  fit <- wopg(y ~ log(dose) + b + noise + g, d, d = 1)
  path <- term_path(fit)
  expect_identical(path$term[1:3], c("log(dose)", "b", "g"))
  expect_true("1. log(dose)" %in% drawn_text(plot(fit, "path")))
  expect_error(term_path(fit, 0), "max_terms")
  text <- drawn_text(plot(fit, "nomogram"))
  expect_true(all(c("dose", "g", "u", "v", "w") %in% text))
  expect_false(any(c("log(dose)", "g1") %in% text))
  expect_true(all(c("g: u", "g: v", "g: w") %in% drawn_text(plot(fit, "terms"))))
  expect_output(print(summary(fit)), "corr.*Additive terms.*g: u +reference")
  levels <- equation(fit)$levels$g
  expect_equal(diff(levels[c(1, 3), 2]), unname(diff(predict(fit, transform(d[c(1, 1), ], g = c("u", "w")), "link"))), tolerance = 0.03)
})

test_that("a term that adds beside a curved link takes one line of the loadings", {
  needs_python()
  set.seed(4)
  d <- data.frame(a = rnorm(2000), b = rnorm(2000), g = sample(letters[21:26], 2000, TRUE))
  d$k <- replace(rnorm(2000), 1:6, 99)
  d$y <- (d$a + d$b)^2 - 2 + 1.5 * (d$g %in% c("u", "x")) + pmin(d$k, 3) / 2 + rlogis(2000) > 0
  fit <- wopg(y ~ ., d)
  expect_identical(fit$additive, c("g", "k"))
  expect_output(print(summary(fit)), "\ng +adds.*Additive terms")
  expect_lt(max(abs(predict(equation(fit), d) - predict(fit, d, "response"))), 0.02)
})
