needs_python()
table <- example_table()

test_that("the second level is the event, as in glm", {
  for (levels in list(c("no", "yes"), c("yes", "unused", "no"))) {
    table$y <- factor(table$y, levels)
    fit <- quick(y ~ a + b, table)
    expect_identical(fit$classes, setdiff(levels, "unused"))
    expect_gt(cor(fitted(fit), fitted(glm(y ~ a + b, binomial, table))), 0.98)
  }
})

test_that("any coding of the response gives the same fit", {
  expected <- fitted(quick(y ~ a + b, table))
  yes <- table$y == "yes"
  for (y in list(yes, as.integer(yes), yes / 3, as.character(table$y))) {
    table$y <- y
    fit <- quick(y ~ a + b, table)
    expect_equal(fitted(fit), expected)
    expect_identical(as.integer(fit$y), yes + 1L)
  }
})

test_that("missing values of every type follow na.action, and row names survive", {
  table <- transform(table, i = rpois(150, 3), l = c > 0, t = ifelse(a > b, "NA", "text"))
  for (k in 1:6) table[k * 2, c("a", "g", "y", "i", "l", "t")[k]] <- NA
  gaps <- 1:150 %in% (2 * 1:6)
  omit <- quick(y ~ ., table)
  exclude <- quick(y ~ ., table, na.action = na.exclude)
  expect_equal(coef(omit), coef(quick(y ~ ., table[!gaps, ])))
  expect_identical(nobs(exclude), 144L)
  expect_identical(rownames(predict(omit)), rownames(table)[!gaps])
  expect_identical(rownames(predict(exclude)), rownames(table))
  expect_identical(is.na(fitted(exclude)), setNames(gaps, rownames(table)))
  expect_equal(predict(exclude)[-6, ], predict(exclude, table)[-6, ])
  expect_output(print(summary(omit)), "Rows dropped: +6")
  expect_error(quick(y ~ ., table, na.action = na.fail), "missing values")
  expect_error(quick(y ~ ., table, na.action = na.pass), "Missing values remain")
  expect_error(quick(y ~ ., transform(table, void = NA)), "Every value is missing in column 'void'")
  expect_error(quick(y ~ ., table, missing = "raise"), "missing values in 6 rows")
  zeros <- function(frame) replace(frame, is.na(frame), 0)
  expect_identical(nobs(quick(as.integer(y %in% "yes") ~ a + b, table, na.action = zeros)), 150L)
})

test_that("d needs no L, and must be whole", {
  expect_identical(dim(coef(dr(y ~ ., table, d = 2))), c(5L, 2L))
  for (d in list(2.5, -1, 6, "2", 1:2)) expect_error(dr(y ~ ., table, d = d), "whole number from 0 to 5")
  expect_error(dr(y ~ ., table, d = NA), "must not be NA")
})

test_that("set.seed governs", {
  seeded <- function(seed) {
    set.seed(seed)
    fit <- dr(y ~ ., table)
    list(fit$ladle$table, ladle(fit, 10)$table)
  }
  expect_identical(seeded(1), seeded(1))
  expect_false(any(mapply(identical, seeded(1), seeded(2))))
})

test_that("new data is matched by name, and one row gives a one-row matrix", {
  fit <- quick(y ~ poly(a, 2) + b * g, table)
  expect_equal(predict(fit, droplevels(table[7, 5:1])), predict(fit)[7, , drop = FALSE])
  expect_identical(dimnames(predict(fit, table[7, ])), list("row7", "dir1"))
  expect_equal(predict(fit, model.matrix(~ poly(a, 2) + b * g, table)), predict(fit))
  expect_error(predict(fit, transform(table, g = "z")), "has not seen: 'z'")
  expect_error(predict(fit, transform(table, b = "z")), "'b' must hold numbers")
  expect_identical(c(predict(fit, transform(table[1, ], g = NA))), NA_real_)
  assign("b", table$b, globalenv())
  on.exit(rm("b", envir = globalenv()))
  expect_error(predict(fit, table[-2]), "lack 'b'")
})

test_that("subset and weights are looked up among the columns", {
  table$w <- rep(0:2, 50)
  weighted <- sir(y ~ ., table, subset = c < 1, weights = w, weight_type = "frequency", d = 1)
  kept <- table[table$c < 1, ]
  expect_equal(coef(weighted), coef(quick(y ~ . - w, kept[rep(seq_len(nrow(kept)), kept$w), ])))
  expect_identical(nobs(weighted), sum(kept$w > 0))
  expect_identical(rownames(predict(weighted)), rownames(kept))
  expect_equal(coef(quick("y ~ .", table, subset = c < 1, weights = w, weight_type = "frequency")), coef(weighted))
  expect_error(sir(y ~ a, table, weights = -w), "not negative")
})

test_that("formulas work as in lm", {
  fit <- quick(y ~ . - id, transform(table, id = c(NA, rownames(table)[-1])))
  expect_identical(nobs(fit), 150L)
  expect_equal(predict(fit, table), predict(fit))
  expect_equal(coef(quick(y ~ . - 1, table)), coef(fit))
  expect_equal(coef(quick(y ~ ., transform(table, g = as.ordered(g)))), coef(fit))
  expect_identical(rownames(coef(update(sir(y ~ ., table, d = 1), . ~ . - g))), c("a", "b", "c"))
  expect_equal(unname(coef(with(table, sir(y ~ a + b + c + g, d = 1)))), unname(coef(fit)))
  contrasts(table$g) <- contr.sum(3)
  summed <- quick(y ~ ., table)
  expect_identical(rownames(coef(summed))[4:5], c("g1", "g2"))
  expect_equal(predict(summed, table), predict(summed))
  expect_error(quick(y ~ a + offset(b), table), "cannot honour offset")
  expect_error(quick(y ~ 1, table), "no predictors")
  expect_error(quick(~a, table), "needs a response")
  expect_error(quick(cbind(a, b) ~ c, table), "one column")
})

test_that("a saved fit keeps what its formula uses, and not the rest of the caller", {
  inside <- function() {
    ballast <- rnorm(1e6)
    power <- 3
    sir(y ~ I(a^power) + b, table, d = 1)
  }
  bytes <- serialize(inside(), NULL)
  expect_lt(length(bytes), 4e4)
  fit <- unserialize(bytes)
  expect_equal(predict(fit, table), predict(fit))
  expect_identical(environment(quick(y ~ ., table)$terms), globalenv())
  ballast <- "left behind"
  divisor <- 2
  divided <- function(x) x / divisor
  half <- function(x) divided(x)
  fit <- unserialize(serialize(quick(y ~ half(a) + b, table), NULL))
  expect_false(holds_text(fit, ballast))
  expect_equal(predict(fit, table), predict(fit))
})

test_that("Python's warnings and errors arrive as conditions", {
  for (constant in list(1, "same")) {
    table$k <- constant
    expect_warning(fit <- quick(y ~ ., table), "'k'", class = "sdrbinary_data_warning")
    expect_identical(coef(fit)["k", ], 0)
    expect_equal(predict(fit, table), predict(fit))
  }
  expect_warning(
    wopg(y ~ a + b, table, d = 1, refine = FALSE, lam = 1e-4, max_iter = 1),
    class = "sdrbinary_convergence_warning"
  )
  expect_error(quick(b ~ a, table), "looks continuous.*make it a factor", class = "sdrbinary_data_error")
  expect_error(wopg(y ~ a, table, los = "hinge"), "Did you mean 'loss'", class = "sdrbinary_type_error")
  expect_error(wopg(y ~ a, table, refine = NA), "refine must not be NA")
})

test_that("columns that only look like predictors are named", {
  with_column <- function(column) quick(y ~ ., cbind(table, id = column))
  expect_error(with_column(rownames(table)), "'id' looks like an identifier.*~ . - id")
  expect_error(with_column(1:150), "'id' looks like an identifier")
  expect_error(with_column(c("?", format(table$a[-1]))), "numbers that arrived as text, such as '\\?'.*na.strings")
  expect_error(with_column(Sys.Date() + 1:150), "'id' holds dates")
  expect_error(with_column(c(Inf, table$a[-1])), "'id' is infinite in row 1\\..*NA to mark")
  expect_error(quick(y ~ ., cbind(table, a = 1)), "Duplicate column names: 'a'")
})

test_that("names and labels stay text", {
  odd <- c("stop('ran')", "d\u00e9j\u00e0 vu", "<b>&_% `x`\\", "a+b")
  levels(table$g) <- c("quit()", "2", "\033[31m")
  levels(table$y) <- c("stop(1)", "stop(2)")
  expected <- unname(predict(quick(y ~ ., table)))
  names(table)[1:4] <- odd
  fit <- quick(y ~ . - junk, cbind(table, junk = 0))
  expect_identical(rownames(coef(fit))[1:4], c(odd[1:3], "a+b2"))
  expect_identical(fit$selected, odd)
  expect_equal(unname(predict(fit, table)), expected)
  expect_false(any(grepl("\033", capture.output(summary(fit)), fixed = TRUE)))
  expect_gt(on_null_device(plot(fit)), 3)
})

test_that("a dummy may share its name with another column", {
  fit <- quick(y ~ ., transform(table, gv = rnorm(150)))
  expect_identical(unname(fit$column_terms), c("a", "b", "c", "g", "g", "gv"))
})
