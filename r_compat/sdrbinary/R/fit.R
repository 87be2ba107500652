# The estimators. Each builds the model matrix in R and calls the Python function of the same name.

model_frame <- function(formula, data, unevaluated, na.action, caller) {
  if (is.character(formula) && length(formula) == 1) formula <- stats::as.formula(formula, caller)
  if (!inherits(formula, "formula")) refuse("The first argument must be a formula, as in y ~ .")
  if (is.matrix(data)) data <- as.data.frame(data)
  if (is.data.frame(data) && anyDuplicated(names(data))) {
    refuse("Duplicate column names: ", quoted(unique(names(data)[duplicated(names(data))])), ".")
  }
  # subset and weights stay unevaluated, for model.frame to look up among the columns.
  build <- as.call(c(
    quote(stats::model.frame), formula = quote(formula), data = quote(data), na.action = quote(na.action),
    drop.unused.levels = TRUE, unevaluated
  ))
  frame <- eval(build, list(
    formula = model_terms(formula, data, unevaluated$weights), data = data,
    na.action = checked_na_action(na.action)
  ), caller)
  if (!nrow(frame)) refuse("The table has no rows.")
  list(frame = frame, kept = detach_terms(attr(frame, "terms"), data))
}

fit_frame <- function(estimator, call, frame, kept, options, tests) {
  terms <- attr(frame, "terms")
  weights <- stats::model.weights(frame)
  if (!is.null(weights) && !is.numeric(weights)) refuse("weights must be numbers.")
  predictors <- as.list(frame)[seq_len(nrow(attr(terms, "factors")))[-1]]
  screen_predictors(predictors, max(nrow(frame), sum(weights)))
  xlevels <- lapply(Filter(is_label, predictors), levels_of)
  contrasts <- contrasts_of(predictors)
  x <- encode(terms, frame, xlevels, contrasts)
  labels <- plain_labels(terms, x)
  attributes(x) <- NULL # in place, which spares pack() a copy
  y <- read_response(frame[[1]], names(frame)[1])
  input <- list(
    estimator = estimator, x = pack(x), columns = labels$columns, column_terms = labels$terms, y = y,
    response = names(frame)[1], weights = weights, options = options
  )
  omitted <- attr(frame, "na.action")
  fields <- ask_python("fit", python_request(input), length(omitted), tests)
  new_sdrbinary(fields, function(fit) {
    classes <- if (is.factor(y)) match(fit$classes, as_utf8(levels(y))) else as.double(fit$classes)
    list(
      scores = unpack_matrix(fields$scores, row.names(frame), colnames(fit$loadings)),
      y = structure(match(unclass(y), classes), levels = fit$classes, class = "factor"),
      row_weights = weights %||% rep(1, length(y)),
      call = call, formula = stats::formula(kept$terms), terms = kept$terms, variables = kept$variables,
      xlevels = xlevels, contrasts = contrasts, na.action = omitted, input = input
    )
  })
}

estimator <- function(name) {
  force(name)
  function(formula, data, subset, weights, na.action, d = NULL, ..., tests = FALSE) {
    call <- match.call()
    check_flag(tests, "tests")
    if ("missing" %in% ...names()) refuse("In R, missing values are handled by na.action.")
    options <- python_options(with_seed(list(d = d, ...)))
    data <- if (!missing(data)) data
    na.action <- if (missing(na.action)) getOption("na.action", stats::na.fail) else na.action
    unevaluated <- list(
      subset = if (!missing(subset)) substitute(subset), weights = if (!missing(weights)) substitute(weights)
    )
    model <- model_frame(formula, data, unevaluated, na.action, parent.frame())
    fit_frame(name, call, model$frame, model$kept, options, isTRUE(tests))
  }
}

wopg <- estimator("wopg")
sir <- estimator("sir")
save <- estimator("save")
phd <- estimator("phd")
dr <- estimator("dr")
pre <- estimator("pre")
pwsvm <- estimator("pwsvm")

# sdrbinary::save stays off the search path, where it would break every script that calls base's save.
.onAttach <- function(libname, pkgname) {
  rm(list = "save", envir = as.environment(paste0("package:", pkgname)))
}

ladle <- function(fit, n_boot = NULL, ...) {
  if (!inherits(fit, "sdrbinary")) refuse("ladle() needs a fit from wopg() or another estimator.")
  check_record(fit)
  if (!is.null(fit[["input"]])) {
    return(new_sdrbinary(ask_about(fit, "ladle", python_options(with_seed(list(n_boot = n_boot, ...))))))
  }
  if (is.null(fit$ladle) || !is.null(n_boot) || ...length()) {
    refuse(
      "This fit was made in Python and does not hold its predictors, so R cannot resample it. ",
      "In Python, call fit.ladle().to_rds(path)."
    )
  }
  fit$ladle
}
