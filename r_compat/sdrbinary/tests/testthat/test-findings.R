needs_python()
set.seed(3)
n <- 800
table <- data.frame(a = rnorm(n), b = rnorm(n), g = sample(c("u", "v", "w"), n, TRUE), treated = rbinom(n, 1, 0.5))
table <- transform(table, time = runif(n, 1, 3), id = rep(1:200, 4))
table$y <- rbinom(n, 1, with(table, plogis(a - 0.7 * b + 0.8 * (g == "v") + 0.6 * treated + log(time) - 1)))
fit <- wopg(y ~ . - id + offset(log(time)), table, d = 1, adjust = "treated", select = FALSE, random_state = 0)
witness <- glm(y ~ a + b + g + treated + offset(log(time)), binomial, table)

test_that("on logistic data the generics agree with glm's", {
  expect_equal(adjusted_effects(fit)$estimate, coef(witness)[["treated"]], tolerance = 0.1)
  expect_equal(c(vcov(fit, "adjusted")), vcov(witness)["treated", "treated"], tolerance = 0.15)
  ours <- predict(fit, table, "link", se.fit = TRUE)
  theirs <- predict(witness, table, se.fit = TRUE)
  expect_equal(ours$fit, theirs$fit, tolerance = 0.1)
  expect_equal(ours$se.fit, theirs$se.fit, tolerance = 0.25)
  expect_equal(predict(fit, type = "link", se.fit = TRUE), ours)
  for (type in c("deviance", "pearson", "response")) {
    expect_equal(residuals(fit, type), residuals(witness, type), tolerance = 0.05)
  }
  expect_equal(AIC(fit, witness)$AIC, rep(AIC(witness), 2), tolerance = 0.01)
  expect_identical(weights(fit), weights(witness))
  expect_error(weights(fit, "working"), "prior")
  expect_error(predict(fit, se.fit = TRUE), "need type")
})

test_that("effects are those of the user's own variables", {
  risk <- function(...) mean(predict(witness, transform(table, ...), "response"))
  effects <- marginal_effects(fit)
  expect_identical(paste0(effects$term, effects$level), c("a", "b", "gv", "gw", "treated"))
  expected <- c((risk(a = a + 1e-4) - risk()) / 1e-4, risk(g = "v") - risk(g = "u"), risk(treated = 1) - risk(treated = 0))
  expect_equal(effects$estimate[c(1, 3, 5)], expected, tolerance = 0.05)
  expect_equal(risk_contrast(fit, "g", "u", "v")$estimate[2], risk(g = "v") / risk(g = "u"), tolerance = 0.03)
  expect_equal(average_risk(fit, "a", c(-1, 1))$estimate, c(risk(a = -1), risk(a = 1)), tolerance = 0.05)
  expect_error(risk_contrast(fit, "g", "u", "z"), "no level 'z'")
  expect_error(risk_contrast(fit, "a", 0, "high"), "numeric")
  expect_error(average_risk(fit, "height"), "not a variable")
  for (term in c("a", "g")) expect_gt(on_null_device(plot(fit, "effect", term = term)), 3)
  expect_s3_class(sufficiency_test(fit), "htest")
})

test_that("effects reach the columns of a matrix, and refuse terms that depend on the other rows", {
  small <- table[1:200, ]
  X <- as.matrix(small[c("a", "b")])
  effects <- function(formula) marginal_effects(wopg(formula, small, d = 1, select = FALSE, random_state = 0))
  expect_equal(effects(y ~ X)$estimate, effects(y ~ I(a - mean(a)) + b)$estimate, tolerance = 0.05)
  expect_error(effects(y ~ cut(a, 3) + b + I(rank(a) / 7)), "one row at a time")
  expect_error(effects(y ~ small$a + small$b), "names of the columns")
})

test_that("every spelling of an offset or a cluster gives one fit, and leaves the dot", {
  small <- transform(table[1:200, c("a", "b", "y")], known = log(table$time[1:200]), id = rep(1:50, 4))
  same <- function(formula, ...) wopg(formula, small, d = 1, random_state = 0, ...)
  first <- same(y ~ . + offset(known), cluster = id)
  expect_identical(rownames(coef(first)), c("a", "b"))
  others <- list(same(y ~ ., offset = known, cluster = "id"), same(y ~ . - id, offset = "known", cluster = ~id))
  scale <- 2
  updated <- update(wopg(y ~ I(a / scale) + offset(known), small, d = 1), . ~ . + b)
  expect_output(print(summary(updated)), "Offset: +known")
  for (other in others) expect_equal(predict(other, small, "response"), fitted(first))
  outside <- same(y ~ ., offset = small$known, cluster = small$id)
  expect_equal(predict(outside, small, "response", offset = small$known), fitted(first))
  expect_error(predict(outside, small, "response"), "the argument offset")
  expect_error(predict(first, small[c("a", "b")], "response"), "a column 'known'")
  expect_equal(predict(first, small[c("a", "b")]), predict(first))
})

test_that("augment lines up with the table, past dropped rows", {
  table$a[2] <- NA
  other <- wopg(y ~ a + b, table[1:150, ], d = 1)
  expect_named(generics::augment(other), c("y", "a", "b", ".fitted", ".dir1", ".resid"))
  added <- generics::augment(other, table[1:150, ], se_fit = TRUE, interval = "confidence")
  expect_equal(added$.upper, unname(predict(other, table[1:150, ], "response", interval = "confidence")[, "upr"]))
  expect_equal(generics::augment(other, newdata = table[1:3, ], type.predict = "link")$.fitted, qlogis(added$.fitted[1:3]))
  expect_error(generics::augment(other, table), "Pass it as newdata")
})

test_that("three classes have a column each, and validate", {
  flowers <- wopg(Species ~ ., iris, d = 2)
  risks <- predict(flowers, iris, "response")
  expect_identical(colnames(risks), levels(iris$Species))
  expect_equal(unname(rowSums(risks)), rep(1, 150))
  expect_gt(mean(predict(flowers, type = "class") == iris$Species), 0.9)
  expect_identical(dim(predict(flowers, iris[1, ], "link", interval = "confidence")), c(1L, 2L, 3L))
  expect_identical(unique(marginal_effects(flowers)$class), levels(iris$Species))
  for (kind in c("scores", "link")) expect_gt(on_null_device(plot(flowers, kind)), 3)
  validation <- cross_validate(flowers, 2)
  expect_identical(generics::tidy(validation)$model, c("wopg", "logistic", "boosting"))
  expect_output(print(validation), "2 folds")
  expect_gt(on_null_device(plot(validation)), 3)
})

test_that("effects come by subgroup and over chosen rows", {
  difference <- function(rows) {
    risk <- function(value) mean(predict(witness, transform(rows, treated = value), "response"))
    risk(1) - risk(0)
  }
  grouped <- risk_contrast(fit, "treated", 0, 1, by = ~g)
  differences <- grouped[grouped$measure == "risk difference", ]
  expect_identical(differences$g, c("u", "v", "w"))
  expect_true(all(abs(differences$estimate - vapply(split(table, table$g), difference, 0)) < 3 * differences$std.error))
  expect_length(unique(differences$p.value.equal), 1)
  expect_output(print(grouped), "Doubly robust")
  treated <- risk_contrast(fit, "treated", 0, 1, newdata = table[table$treated == 1, ])
  expect_equal(treated$estimate, risk_contrast(fit, "treated", 0, 1, newdata = table$treated == 1)$estimate, tolerance = 1e-6)
  expect_lt(abs(treated$estimate[1] - difference(table[table$treated == 1, ])), treated$std.error[1])
  expect_identical(nrow(marginal_effects(fit, by = "treated", newdata = table[1:300, ])), 10L)
  expect_identical(names(average_risk(fit, "a", 0:1, by = "g"))[1:2], c("g", "value"))
  expect_error(risk_contrast(fit, "treated", 0, 1, by = "absent"), "not a variable of this fit or a column")
  expect_error(average_risk(fit, "a", newdata = table[c("a", "b")]), "lack")
})

test_that("setting a variable sets it in the offset too", {
  both <- wopg(y ~ a + log(time) + offset(log(time)), table, d = 1, select = FALSE)
  predicted <- vapply(c(1.2, 2.8), function(value) mean(predict(both, transform(table, time = value), "response")), 0)
  expect_lt(max(abs(average_risk(both, "time", c(1.2, 2.8))$estimate - predicted)), 0.05)
  joined <- wopg(y ~ a + log(time) + offset(log(time * size)), transform(table, size = rep(2, n)), d = 1, select = FALSE)
  expect_equal(average_risk(joined, "time", c(1.2, 2.8))$estimate, average_risk(both, "time", c(1.2, 2.8))$estimate, tolerance = 0.01)
})

test_that("poor overlap is a warning, and few exposed clusters have few degrees of freedom", {
  table$chosen <- rbinom(n, 1, plogis(4 * table$a))
  expect_match(capture_warnings(risk_contrast(wopg(y ~ a + b, table, adjust = "chosen"), "chosen", 0, 1)), "Poor overlap")
  table <- transform(table, site = id %% 20, three = id %% 20 < 3, one = id %% 20 == 5)
  effects <- adjusted_effects(wopg(y ~ a, table, adjust = c("b", "three", "one"), cluster = site))
  expect_gt(effects$df[1], 12)
  expect_lt(effects$df[2], 4)
  expect_true(is.na(effects$estimate[3]))
})
