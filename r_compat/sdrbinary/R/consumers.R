# Methods for anova, lmtest and car. Their defaults suppose one vector of coefficients, and nested likelihoods.

anova.sdrbinary <- function(object, ...) {
  if (any(vapply(list(...), is.list, NA))) refuse_comparison("anova() of several fits")
  refuse_extra(...)
  fit <- current(object)
  tests <- inference_of(fit, "tests")$tests
  table <- data.frame(tests[, c("df", "statistic", "p.value"), drop = FALSE])
  names(table) <- c("Df", "Statistic", if (is.finite(fit$df)) "Pr(>Statistic)" else "Pr(>Chisq)")
  heading <- c(
    "Tests of whether each term is needed, given the rest",
    if (length(fit$adjusting$center)) "For the adjusting terms, see adjusted_effects().",
    paste0("\nResponse: ", encodeString(fit$response))
  )
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

Anova.sdrbinary <- function(mod, ...) anova.sdrbinary(mod, ...)

refuse_comparison <- function(what) {
  refuse(
    what, " is not valid here: each fit chooses its own directions, terms and penalty, so two fits are not nested. ",
    "anova(fit) tests each term given the rest, and allows for weights and clusters."
  )
}

lrtest.sdrbinary <- function(object, ...) refuse_comparison("A likelihood-ratio test")

waldtest.sdrbinary <- function(object, ...) refuse_comparison("waldtest()")

vif.sdrbinary <- function(mod, ...) {
  refuse("vif() reads the covariance of regression coefficients, which loadings are not. Apply it to a glm of the same terms.")
}

# By default the directions, unless the `text` that came with the call names only adjusting terms.
component_meant <- function(fit, component, text) {
  if (!is.null(component)) return(match.arg(component, c("directions", "adjusted")))
  mentions <- function(names) is.character(text) && any(vapply(names, function(name) any(grepl(name, text, fixed = TRUE)), NA))
  if (mentions(rownames(fit$adjusting$covariance)) && !mentions(coefficient_names(fit))) "adjusted" else "directions"
}

# One component as a plain model, which the default methods can read. `covariance` is the caller's, if any.
plain_model <- function(fit, component, covariance, whole = FALSE) {
  if (component == "adjusted") {
    estimate <- coef.sdrbinary(fit, component = component)
    own <- fit$adjusting$covariance
    df <- fit$adjusting$df
  } else {
    estimate <- stats::setNames(c(fit$coefficients), coefficient_names(fit))
    se <- c(inference_of(fit)$se)
    own <- if (whole && is.null(covariance)) vcov.sdrbinary(fit) else diag(se^2, length(se))
    # A loading that the model fixes is no estimate, and has no test.
    diag(own)[which(se * fit$scale < sqrt(.Machine$double.eps))] <- NA
    df <- rep(fit$df, length(se))
  }
  if (identical(covariance, stats::vcov)) return(plain_model(fit, component, NULL, whole))
  given <- if (is.function(covariance)) covariance(fit) else covariance %||% own
  if (!identical(dim(given), dim(own)) || !all(rownames(given) %in% names(estimate))) {
    refuse("vcov. must have a row and a column for each of ", quoted(names(estimate)), ".")
  }
  if (is.null(rownames(given))) dimnames(given) <- list(names(estimate), names(estimate))
  covariance <- given[names(estimate), names(estimate), drop = FALSE]
  list(coefficients = estimate, covariance = covariance, df = df, nobs = fit$nobs, formula = fit[["formula"]])
}

coeftest.sdrbinary <- function(x, vcov. = NULL, df = NULL, ..., component = NULL) {
  fit <- current(x)
  refuse_extra(...)
  model <- plain_model(fit, component_meant(fit, component, rownames(vcov.)), vcov.)
  lmtest::coeftest.default(model, model$covariance, df %||% if (length(unique(model$df)) == 1) model$df[1] else model$df)
}

coefci.sdrbinary <- function(x, parm = NULL, level = 0.95, vcov. = NULL, df = NULL, ..., component = NULL) {
  fit <- current(x)
  refuse_extra(...)
  model <- plain_model(fit, component_meant(fit, component, c(if (is.character(parm)) parm, rownames(vcov.))), vcov.)
  df <- df %||% model$df
  margin <- critical_value(level, replace(df, df <= 0, Inf)) * sqrt(diag(model$covariance))
  limits <- cbind(model$coefficients - margin, model$coefficients + margin)
  colnames(limits) <- limit_names(level)
  if (is.character(parm)) refuse_unknown(setdiff(parm, rownames(limits)), rownames(limits))
  limits[parm %||% TRUE, , drop = FALSE]
}

refuse_unknown <- function(unknown, known) {
  if (length(unknown)) refuse("There is no coefficient ", quoted(unknown), ". They are ", quoted(known), ".")
}

linearHypothesis.sdrbinary <- function(model, hypothesis.matrix, rhs = NULL, test = NULL, vcov. = NULL, verbose = FALSE, ...,
                                       component = NULL) {
  fit <- current(model)
  refuse_extra(...)
  text <- c(if (is.character(hypothesis.matrix)) hypothesis.matrix, colnames(hypothesis.matrix), rownames(vcov.))
  plain <- plain_model(fit, component_meant(fit, component, text), vcov., whole = TRUE)
  known <- names(plain$coefficients)
  weights <- if (is.character(hypothesis.matrix)) {
    rbind(car::makeHypothesis(known, hypothesis.matrix, rhs))[, seq_along(known), drop = FALSE]
  } else {
    rbind(hypothesis.matrix)
  }
  if (ncol(weights) != length(known)) refuse("The hypothesis must have a column for each of ", quoted(known), ".")
  involved <- colSums(weights != 0) > 0
  if (any(lacking <- involved & is.na(diag(plain$covariance)))) {
    refuse("There is no standard error for ", quoted(known[lacking]), ", so it cannot be tested here. anova(fit) tests every term.")
  }
  df <- min(plain$df[involved])
  car::linearHypothesis.default(
    plain, hypothesis.matrix, rhs, test = test %||% if (is.finite(df)) "F" else "Chisq", verbose = verbose, error.df = df,
    vcov. = replace(plain$covariance, is.na(plain$covariance), 0), suppress.vcov.msg = is.null(vcov.)
  )
}
