needs_python()
table <- example_table()

test_that("other packages' notation and unknown names are refused, with the option meant", {
  table$id <- rep(1:30, 5)
  cluster <- function(x) x
  expect_error(quick(y ~ a + cluster(id), table), "'cluster\\(id\\)'.*cluster = id")
  expect_error(quick("y ~ a + survival::cluster(id)", table), "cluster = id")
  expect_error(quick(y ~ a + (1 | id), table), "'1 \\| id'.*cluster = id")
  expect_error(quick(y ~ a + strata(g), table), "strata = g.*conditional logistic")
  ID <- table$id
  expect_error(quick(y ~ . - ID, table), "names 'ID', which is not a column")
  expect_error(quick(y ~ a + t, table), "names 't', which is not a column")
  expect_error(quick(y ~ a, table, cluster = "patient"), "cluster names 'patient'")
  expect_error(wopg(y ~ a, table, adjust = "sex"), "adjust names 'sex'")
  expect_error(wopg(y ~ a, table, keep = "b"), "keep names 'b'")
  expect_error(quick(y ~ a, table, cluster = 1:3), "each of the 150 rows")
  expect_identical(rownames(coef(quick(y ~ a + I(b > 0 | c > 0), table)))[2], "I(b > 0 | c > 0)TRUE")
})

test_that("the response and a row number are caught among the predictors", {
  expect_error(quick(y ~ ., transform(table, outcome = as.integer(y))), "also a column of the predictors, as 'outcome'")
  for (X in list(1:150, as.double(150:1))) {
    expect_warning(quick(y ~ ., cbind(table, X)), "numbers the rows.*'X'", class = "sdrbinary_data_warning")
  }
})

test_that("one refusal names every bad column, and its correction works", {
  bad <- transform(table, guest_id = 1:150, day = Sys.Date() + 1:150, void = NA_real_, copy = y)
  bad[["full name"]] <- rownames(table)
  bad$dose <- factor(replace(round(table$a, 2), 1:3, "N/A"))
  error <- tryCatch(quick(y ~ ., bad), sdrbinary_data_error = identity)
  expect_setequal(vapply(error$problems, `[[`, "", "column"), setdiff(names(bad), names(table)))
  expect_no_match(conditionMessage(error), "pandas|astype|na_values")
  corrected <- paste("y", sub(".*write: ", "", conditionMessage(error)))
  expect_equal(coef(quick(corrected, bad)), coef(quick(y ~ ., table)))
  expect_match(conditionMessage(error), "as.numeric(as.character(dose))", fixed = TRUE)
  expect_identical(nobs(suppressWarnings(quick(y ~ b + as.numeric(as.character(dose)), bad))), 147L)
  table$a[1] <- NA
  expect_error(quick(y ~ ., cbind(table, note = c(0.5, rep(NA, 149)))), "Every row.*note: 149, a: 1")
})

test_that("dropped rows draw a warning only if they hold too many events", {
  expect_no_warning(quick(y ~ ., within(table, a[1:10] <- NA)))
  table$a[which(table$y == "yes")[1:20]] <- NA
  expect_warning(fit <- quick(y ~ ., table), "of its events.*missing = \"impute\"")
  expect_match(fit$notes, "of its events", all = FALSE)
})

test_that("classed numbers mean the same in fitting and predicting", {
  table$k <- round(table$a * 1e6) - 2^33
  expected <- quick(y ~ I(k / 3) + b, table)
  wide <- transform(table, k = bit64::as.integer64(k))
  expect_equal(coef(quick(y ~ I(k / 3) + b, wide)), coef(expected))
  expect_equal(predict(expected, wide), predict(expected))
  long_ids <- bit64::as.integer64("9007199254740992") + rep(1:30, 5)
  expect_identical(quick(y ~ a, table, cluster = long_ids)$df, 29)

  registerS3method("is.na", "coded", function(x) unclass(x) == 99)
  table$k <- structure(replace(table$a, 1:2, 99), class = "coded")
  fit <- quick(y ~ k + I(k^2) + b, table, na.action = na.exclude)
  expect_identical(which(is.na(fitted(fit))), c(row1 = 1L, row2 = 2L))
  expect_equal(predict(fit, table), predict(fit))

  table$stay <- as.difftime(table$a + 5, units = "days")
  table$day <- Sys.Date() + round(10 * table$b)
  fit <- quick(y ~ stay + as.numeric(day) + as.integer(g), table)
  units(table$stay) <- "hours"
  expect_equal(predict(fit, transform(table, g = factor(g, c("w", "v", "u")))), predict(fit))
  expect_error(predict(fit, transform(table, day = as.POSIXct(day))), "'day' must have the class Date")
})

test_that("the columns of a matrix are matched by name", {
  X <- as.matrix(table[c("a", "b", "c")])
  for (formula in c(y ~ X, y ~ scale(X))) {
    fit <- quick(formula, table["y"])
    expect_equal(c(predict(fit, list(X = X[, 3:1]))), c(predict(fit)))
    expect_error(predict(fit, list(X = X[, 1:2])), "must have the columns 'a', 'b', 'c'")
  }
})

test_that("constants and summaries in a formula are those of the training rows", {
  settings <- list(unit = 2, secret = "left behind")
  fit <- quick(y ~ I(a / settings$unit) + I(b - mean(b)) + relevel(factor(as.character(g)), "w"), table)
  expect_false(holds_text(fit, "left behind"))
  settings$unit <- 5
  expect_equal(predict(fit, table[table$g == "v", ]), predict(fit)[table$g == "v", , drop = FALSE])
})

test_that("options(contrasts) codes factors as in glm, and a later change leaves the fit alone", {
  table$o <- ordered(rep(1:3, 50))
  old <- options(contrasts = c("contr.sum", "contr.poly"))
  fit <- quick(y ~ ., table)
  expected <- names(coef(glm(y ~ ., binomial, table)))[-1]
  options(old)
  expect_identical(rownames(coef(fit)), expected)
  expect_equal(predict(fit, table), predict(fit))
})

test_that("a level without rows gets the average effect", {
  table$h <- replace(rep(c("p", "q"), 75), 1, "only in a dropped row")
  table$a[1] <- NA
  levels(table$g) <- c(levels(table$g), "declared")
  fit <- quick(y ~ b + a:g + h, table)
  at <- function(g, h) c(predict(fit, data.frame(a = 2, b = 1, g, h)))
  expect_equal(at("declared", "p"), sum(proportions(table(table$g[-1]))[1:3] * at(c("u", "v", "w"), "p")))
  expect_equal(at("u", table$h[1]), sum(c(74, 75) / 149 * at("u", c("p", "q"))))
  expect_error(at("Declared", "p"), "has not seen")
})

test_that("only the predictors in use are needed", {
  table <- example_table(1000)
  table[paste0("z", 1:8)] <- rnorm(8000)
  fit <- wopg(y ~ . + poly(z1, 2) - z1, table, random_state = 0)
  expect_identical(fit$selected, c("a", "b"))
  expect_equal(predict(fit, transform(table[c("a", "b", "g")], g = NA), "response"), fitted(fit))
  expect_true(is.na(vcov(fit)["dir1:c", "dir1:a"]))
})

test_that("a fit holds no unused column or cluster label, and with rows = FALSE no rows", {
  table$name <- paste("Patient", rep(1:30, 5))
  fit <- do.call(sir, list(y ~ a + b, table, d = 1, cluster = table$name, subset = table$c < 5))
  expect_false(holds_text(fit, "Patient"))
  expect_output(print(fit), "sdrbinary::sir(formula = y ~ a + b, data = `<data.frame>`", fixed = TRUE)
  bare <- quick(y ~ a + b, table, cluster = name, rows = FALSE)
  expect_false(holds_text(bare, "row150"))
  expect_lt(max(rapply(unclass(bare), NROW)), 30)
  expect_equal(predict(bare, table), predict(fit))
  expect_error(ladle(bare), "rows = FALSE")
})

test_that("with rows = FALSE, a term that would bring the table along is refused by name", {
  patients <- transform(table, id = factor(rep(1:50, 3)), secret = "diagnosis")
  z <- function(x) (x - mean(patients$a)) / sd(patients$a)
  rank_of <- ecdf(patients$b)
  earlier <- lm(a ~ b, patients)
  left <- function(a, b) a - predict(earlier, data.frame(b))
  means <- tapply(patients$a, patients$id, mean)
  terms <- c("z(a)", "rank_of(b)", "ecdf(patients$b)(b)", "ave(a, id)", "left(a, b)", "I(a - means[id])", "rank(a)")
  for (term in terms) {
    expect_error(quick(reformulate(c("c", term), "y"), patients, rows = FALSE), paste0("the term '", term), fixed = TRUE)
  }
  expect_error(wopg(y ~ c + offset(z(a)), patients, rows = FALSE), "the term 'z(a)'", fixed = TRUE)
  centre <- mean(patients$a)
  centred <- function(x) x - centre
  fit <- quick(y ~ centred(a) + poly(b, 3) + I(c - mean(patients$c)) + relevel(g, "w"), patients, rows = FALSE)
  expect_false(holds_text(fit, "diagnosis"))
  expect_length(predict(fit, table), 150)
})

test_that("a term keeps its training values inside another call, or refuses new rows", {
  some <- table$a > 0.5
  for (formula in c(y ~ b + I(scale(a)^2), y ~ b + I(poly(a, 2)[, 2]), y ~ b + exp(scale(log(a + 9))))) {
    fit <- quick(formula, table)
    expect_equal(predict(fit, table[some, ]), predict(fit)[some, , drop = FALSE])
  }
  own <- function(x) x - mean(x)
  for (term in c("own(a)", "log(rank(a))", "cut(a, 3)", "ave(a, g)", "cumsum(a)")) {
    expect_error(predict(quick(reformulate(c("b", term), "y"), table), table[some, ]), paste0(term, "' depends on the other rows"), fixed = TRUE)
  }
})

test_that("the columns of a matrix are selected one by one, as under the dot", {
  x <- matrix(rnorm(150 * 40), 150, dimnames = list(NULL, paste0("g", 1:40)))
  x[, 1:2] <- as.matrix(table[c("a", "b")])
  y <- table$y
  dot <- wopg(y ~ ., data.frame(y, x), random_state = 0)
  for (formula in c(y ~ x, y ~ I(x[, 1:40]))) {
    fit <- wopg(formula, random_state = 0)
    expect_equal(unname(fit$loadings), unname(dot$loadings), tolerance = 1e-6)
    expect_equal(unname(predict(fit, list(x = x), "response")), unname(fitted(dot)), tolerance = 1e-6)
  }
  few <- x[, 1:4]
  expect_identical(wopg(y ~ few, keep = "few")$selected, paste0("fewg", 1:4))
  expect_identical(unname(quick(y ~ poly(table$a, 2) + b, table)$column_terms), c(rep("poly(table$a, 2)", 2), "b"))
})

test_that("clusters combine, and are nested in strata", {
  table <- transform(table, school = rep(1:5, 30), class = rep(1:6, each = 25))
  for (cluster in list(~ school / class, ~ school * class, ~ school^class, ~ school:class, c("school", "class"))) {
    fit <- quick(y ~ ., table, cluster = cluster)
    expect_identical(c(fit$df, nrow(coef(fit))), c(29, 5))
  }
  expect_error(quick(y ~ a, table, cluster = ~ (school + class)^2), "one grouping")
  expect_error(quick(y ~ a, table, cluster = 1e17 + 1:150), "too long")
  expect_identical(quick(y ~ a, table, cluster = class, strata = ~school)$df, 30 - 5)
  expect_error(quick(y ~ a, table, strata = c("lone", rep("rest", 149))), "have one: 'lone'")
})

test_that("whole-number weights need their type, and matched sets are refused", {
  expect_error(quick(y ~ a, table, weights = rep(1:3, 50)), "weight_type = \"frequency\" or weight_type = \"sampling\"")
  expect_error(wopg(case ~ induced, infert, adjust = ~ spontaneous + factor(stratum)), "conditional logistic.*clogit")
})
